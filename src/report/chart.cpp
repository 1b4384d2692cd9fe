#include "report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"

namespace archcast::report {
namespace {

constexpr double left = 64;
constexpr double right = 444;
constexpr double top = 34;
constexpr double bottom = 334;
constexpr std::array colours{"#3569b5", "#e0802b", "#3d9a63", "#c9484b", "#8466b8",
                             "#8c6a52", "#d377b2", "#6f7780", "#a5a52f", "#2ca6b8"};

class Axis {
 public:
  Axis(bool logarithmic, double from, double to) : logarithmic_(logarithmic), from_(from), to_(to) {}

  void include(const std::vector<double>& values) {
    for (const double value : values) {
      if (!std::isfinite(scaled(value))) continue;
      least_ = std::min(least_, scaled(value));
      most_ = std::max(most_, scaled(value));
    }
  }

  void pad() {
    if (least_ > most_) least_ = most_ = 0;
    const double margin = std::max(0.04 * (most_ - least_), most_ > least_ ? 1e-9 * std::abs(most_) : 0.5);
    least_ -= margin;
    most_ += margin;
  }

  double pixel(double value) const { return std::lerp(from_, to_, (scaled(value) - least_) / (most_ - least_)); }

  /// Multiples of 1, 2 or 5 times a power of ten.
  std::vector<double> ticks() const {
    std::vector<double> result;
    const double span = most_ - least_;
    if (logarithmic_ && span > 0.9) {
      for (int power = std::floor(least_); power <= most_; power += 1 + static_cast<int>(span / 8)) {
        for (const double factor : span > 2.5 ? std::vector{1.0} : std::vector{1.0, 2.0, 5.0}) {
          result.push_back(factor * std::pow(10, power));
        }
      }
    } else {
      const double low = logarithmic_ ? std::pow(10, least_) : least_;
      const double rough = ((logarithmic_ ? std::pow(10, most_) : most_) - low) / 7;
      const double power = std::pow(10, std::floor(std::log10(rough)));
      const double step = power * (rough > 5 * power ? 10 : (rough > 2 * power ? 5 : 2));
      for (int index = 0; index < 9; ++index) result.push_back((std::ceil(low / step) + index) * step);
    }
    std::erase_if(result, [&](double tick) { return scaled(tick) < least_ || scaled(tick) > most_; });
    return result;
  }

 private:
  double scaled(double value) const { return logarithmic_ ? std::log10(value) : value; }

  bool logarithmic_;
  double from_;
  double to_;
  double least_ = INFINITY;
  double most_ = -INFINITY;
};

std::string text(double x, double y, std::string_view content, std::string_view style = R"(text-anchor="middle")") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)", x, y, style, escape_markup(content));
}

std::string line(double x1, double y1, double x2, double y2, double opacity) {
  return fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="currentColor" opacity="{}"/>)", x1, y1, x2, y2,
                     opacity);
}

std::string draw(const Series& series, const Axis& x, const Axis& y, const char* colour, std::size_t most_points) {
  std::string path;
  for (std::size_t at = 0; at < series.x.size(); at += 1 + (series.x.size() / most_points)) {
    const double px = x.pixel(series.x[at]);
    const double py = y.pixel(series.y[at]);
    if (!std::isfinite(px + py)) continue;
    path += fmt::format("{}{:.1f} {:.1f}{}", series.line && !path.empty() ? 'L' : 'M', px, py, series.line ? "" : "h0");
  }
  return fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{}" stroke-linecap="round" opacity="{}"/>)",
                     path, colour, series.line ? 2 : (series.x.size() < 40 ? 9 : 4), series.line ? 1 : 0.65);
}

std::string legend_entry(double x, double y, const char* colour, std::string_view name) {
  return fmt::format(R"(<rect x="{}" y="{}" width="10" height="10" fill="{}"/>)", x, y, colour) +
         text(x + 15, y + 9, name, "");
}

std::string y_axis(const Axis& y, double end, std::string_view label) {
  std::string body;
  for (const double tick : y.ticks())
    body += line(left, y.pixel(tick), end, y.pixel(tick), 0.12) +
            text(left - 6, y.pixel(tick) + 4, format_number(tick, 6), R"(text-anchor="end")");
  return body + text(-(top + bottom) / 2, 14, label, R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

std::string document(std::string_view title, double width, double height, const std::string& body) {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="{0}" width="{1}" height="{2}" )"
                     R"(viewBox="0 0 {1} {2}" font-family="sans-serif" font-size="12" fill="currentColor">{3}</svg>)",
                     escape_markup(title), width, height, body);
}

constexpr const char* title_style = R"(font-weight="600" font-size="14")";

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
  Drawing drawing{text(left, 18, chart.title, title_style) + y_axis(y, end, chart.y_label) +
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
      const char* colour = colours[index % colours.size()];
      drawing.body +=
          std::isnan(value)
              ? text(x + (bar / 2), y.pixel(0), "×", fmt::format(R"(text-anchor="middle" fill="{}")", colour))
              : fmt::format(
                    R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{:.3g}</title></rect>)",
                    x, y.pixel(value), bar - 1, y.pixel(0) - y.pixel(value), colour, value);
    }
  }
  for (std::size_t index = 0; index < chart.series.size(); ++index)
    drawing.body +=
        legend_entry(end + 12, top + 20 + (16.0 * index), colours[index % colours.size()], chart.series[index].name);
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

std::string escape_markup(std::string_view text) {
  std::string result(text);
  for (const auto& [from, to] :
       {std::pair("&", "&amp;"), {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}) {
    result = replace_all(std::move(result), from, to);
  }
  // XML allows no control characters.
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' ' && byte != '\n' && byte != '\t'; }, ' ');
  return result;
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
  x.pad();
  y.pad();

  std::string body = text(left, 18, chart.title, title_style) + y_axis(y, right, chart.y_label);
  for (const double tick : x.ticks()) {
    body += line(x.pixel(tick), top, x.pixel(tick), bottom, 0.12) +
            text(x.pixel(tick), bottom + 16, format_number(tick, 6));
  }
  body += line(left, bottom, right, bottom, 0.5) + line(left, top, left, bottom, 0.5);
  if (chart.diagonal) body += line(left, bottom, right, top, 0.5);
  body += text((left + right) / 2, bottom + 36, chart.x_label);

  const bool legend = chart.series.size() > 1 && chart.series.size() <= colours.size();
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const char* colour = colours[legend ? index : 0];
    body += draw(chart.series[index], x, y, colour, 1 + (6000 / chart.series.size()));
    if (!legend) continue;
    body += legend_entry(left + (190.0 * (index % 2)), bottom + 50 + (16 * std::floor(index / 2.0)), colour,
                         chart.series[index].name);
  }
  const double height = bottom + 50 + (legend ? 16 * std::ceil(chart.series.size() / 2.0) : 0);
  return document(chart.title, 460, height, body);
}

}  // namespace archcast::report
