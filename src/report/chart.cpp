#include "report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>

#include "core/text.hpp"
#include "report/markup.hpp"
#include "report/svg.hpp"

namespace archcast::report {
namespace {

constexpr double left = 64;
constexpr double right = 444;
constexpr double top = 34;
constexpr double bottom = 334;

using svg::Axis, svg::document, svg::line, svg::text;

std::string draw(const Series& series, const Axis& x, const Axis& y, std::string_view colour, std::size_t most_points) {
  std::string path;
  const std::size_t stride = 1 + (series.x.size() / most_points);
  bool goes_on = false;
  for (std::size_t at = 0; at < series.x.size(); ++at) {
    goes_on = goes_on && !std::isnan(series.x[at]);
    if (at % stride != 0 && (goes_on || !series.line)) continue;
    const double px = x.pixel(series.x[at]);
    const double py = y.pixel(series.y[at]);
    if (!std::isfinite(px + py + series.x[at] + series.y[at])) continue;
    path += fmt::format("{}{:.1f} {:.1f}{}", goes_on ? 'L' : 'M', px, py, series.line ? "" : "h0");
    goes_on = series.line;
  }
  return fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linecap="round" opacity="{}"/>)",
                     path, colour, series.line ? 2 : (series.x.size() < 40 ? 9 : 4), series.line ? 1 : 0.65);
}

std::string legend_entry(double x, double y, std::string_view colour, std::string_view name) {
  return fmt::format(R"(<rect x="{}" y="{}" width="10" height="10" fill="{}"/>)", x, y, colour) +
         svg::short_text(x + 15, y + 9, name, 24, svg::at_start);
}

std::string y_axis(const Axis& y, double end, std::string_view label) {
  std::string body;
  for (const double tick : y.ticks())
    body += line(left, y.pixel(tick), end, y.pixel(tick), 0.12) +
            text(left - 6, y.pixel(tick) + 4, format_number(tick, 6), R"(text-anchor="end")");
  return body + text(-(top + bottom) / 2, 14, label, R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

/// Circles that show a drawing when they are pointed at or have the focus.
std::string draw_marks(const Series& series, const Axis& x, const Axis& y, std::string_view colour) {
  std::string circles;
  for (std::size_t at = 0; at < series.marks.size(); ++at) {
    const double px = x.pixel(series.x[at]);
    const double py = y.pixel(series.y[at]);
    if (!std::isfinite(px + py)) continue;
    circles += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}" tabindex="0" role="img" data-drawing="{}" aria-label="{}"/>)",
        px, py, series.line ? 3.5 : 6, colour, series.marks[at].drawing, page_text(series.marks[at].name));
  }
  return circles;
}

std::string draw_limit(const LimitLine& limit, const Axis& x, const Axis& y) {
  constexpr std::string_view dashed =
      R"(<path class="limit" d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="#c9484b" stroke-width="1.5" stroke-dasharray="6 4"/>)";
  if (!limit.on_x)
    return fmt::format(dashed, left, y.pixel(limit.value), right, y.pixel(limit.value)) +
           text(right - 4, y.pixel(limit.value) - 5, limit.name, svg::at_end);
  const double at = x.pixel(limit.value);
  const bool on_the_right = at > (left + right) / 2;
  return fmt::format(dashed, at, top, at, bottom) +
         text(at + (on_the_right ? -5 : 5), bottom - 8, limit.name, on_the_right ? svg::at_end : svg::at_start);
}

struct Drawing {
  std::string body;
  double width, height;
};

Drawing draw_bars(const BarChart& chart) {
  const double pitch = std::max(44.0, 12.0 * (chart.series.size() + 1));
  const double bar = (pitch - 12) / chart.series.size();
  const double end = left + (pitch * chart.categories.size());
  Axis y(false, bottom, top + 20);
  y.include({0, 1});
  for (const Series& series : chart.series) y.include(series.y);
  y.pad();
  Drawing drawing{text(left, 18, chart.title, svg::as_title) + y_axis(y, end, chart.y_label) +
                      line(left, y.pixel(1), end, y.pixel(1), 0.6) +
                      text(left - 6, top + 10, chart.note_label, R"(text-anchor="end" font-size="10")"),
                  std::max(end + 160, 460.0), bottom + 40};
  for (std::size_t at = 0; at < chart.categories.size(); ++at) {
    const double centre = left + (pitch * (at + 0.5));
    drawing.body += text(centre, top + 10, chart.notes[at], R"(text-anchor="middle" font-size="10")") +
                    text(0, 0, chart.categories[at],
                         fmt::format(R"svg(text-anchor="end" transform="translate({:.1f} {}) rotate(-60)")svg",
                                     centre + 4, bottom + 4));
    drawing.height =
        std::max(drawing.height, bottom + 20 + (6.0 * std::min<std::size_t>(chart.categories[at].size(), 50)));
    for (std::size_t index = 0; index < chart.series.size(); ++index) {
      const double x = left + (pitch * at) + 6 + (bar * index);
      const double value = chart.series[index].y[at];
      const std::string_view colour = svg::colour(index);
      drawing.body +=
          std::isnan(value)
              ? text(x + (bar / 2), y.pixel(0), "×", fmt::format(R"(text-anchor="middle" fill="{}")", colour))
              : fmt::format(
                    R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{:.3g}</title></rect>)",
                    x, y.pixel(value), bar - 1, y.pixel(0) - y.pixel(value), colour, value);
    }
  }
  for (std::size_t index = 0; index < chart.series.size(); ++index)
    drawing.body += legend_entry(end + 12, top + 20 + (16.0 * index), svg::colour(index), chart.series[index].name);
  return drawing;
}

}  // namespace

std::string render_svg(const std::vector<BarChart>& charts) {
  Drawing all{};
  for (const BarChart& chart : charts) {
    const Drawing one = draw_bars(chart);
    all.body += fmt::format(R"svg(<g transform="translate(0 {})">{}</g>)svg", all.height, one.body);
    all.width = std::max(all.width, one.width);
    all.height += one.height;
  }
  return document(charts.front().y_label, all.width, all.height, all.body);
}

std::string render_svg(const Chart& chart) {
  Axis x(chart.log_x, left, right);
  Axis y(chart.log_y, bottom, top);
  for (const Series& series : chart.series) {
    x.include(series.x);
    y.include(series.y);
    if (!chart.diagonal) continue;
    x.include(series.y);
    y.include(series.x);
  }
  std::vector<LimitLine> limits = chart.limits;
  std::erase_if(limits, [&](const LimitLine& limit) { return !(limit.on_x ? x : y).include_if_near(limit.value); });
  x.pad();
  y.pad();

  std::string body = text(left, 18, chart.title, svg::as_title) + y_axis(y, right, chart.y_label);
  for (const double tick : x.ticks()) {
    body += line(x.pixel(tick), top, x.pixel(tick), bottom, 0.12) +
            text(x.pixel(tick), bottom + 16, format_number(tick, 6));
  }
  body += line(left, bottom, right, bottom, 0.5) + line(left, top, left, bottom, 0.5);
  if (chart.diagonal) body += line(left, bottom, right, top, 0.5);
  body += text((left + right) / 2, bottom + 36, chart.x_label);

  for (const LimitLine& limit : limits) body += draw_limit(limit, x, y);

  std::string marks;
  const bool legend = chart.series.size() > 1 && chart.series.size() <= svg::colour_count;
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const std::string_view colour = svg::colour(legend ? index : 0);
    const Series& series = chart.series[index];
    if (series.line || series.marks.empty()) body += draw(series, x, y, colour, 1 + (6000 / chart.series.size()));
    marks += draw_marks(series, x, y, colour);
    if (!legend) continue;
    body += legend_entry(left + (190.0 * (index % 2)), bottom + 50 + (16 * std::floor(index / 2.0)), colour,
                         chart.series[index].name);
  }
  const double height = bottom + 50 + (legend ? 16 * std::ceil(chart.series.size() / 2.0) : 0);
  return document(chart.title, 460, height, body + marks, marks.empty() ? "img" : "group");
}

}  // namespace archcast::report
