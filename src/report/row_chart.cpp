#include "report/row_chart.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "report/svg.hpp"

namespace archcast::report {

std::string render_svg(const RowChart& chart) {
  constexpr double width = 460;
  constexpr double bars_start = 200;
  const bool is_tall = chart.rows.size() > 20;  // It then has its ticks at the top too.
  const double first_row = is_tall ? 48 : 34;
  constexpr double row_height = 19;
  const double rows_end = first_row + (row_height * chart.rows.size());

  svg::Axis axis(false, bars_start, width - 16);
  for (const RowChart::Row& row : chart.rows) axis.include({0, row.value, row.low, row.high});
  axis.pad();
  std::string body = svg::short_text(0, 18, chart.title, 54, svg::as_title) +
                     svg::line(axis.pixel(0), first_row, axis.pixel(0), rows_end, 0.5) +
                     svg::short_text(width - 16, rows_end + 34, chart.axis_label, 62, svg::at_end);
  for (const double tick : axis.ticks(5)) {
    const std::string text = format_number(tick + 0.0, 6);
    body += svg::line(axis.pixel(tick), first_row, axis.pixel(tick), rows_end, 0.12) +
            svg::text(axis.pixel(tick), rows_end + 15, text);
    if (is_tall) body += svg::text(axis.pixel(tick), first_row - 6, text);
  }

  double middle = first_row - (row_height / 2);
  for (const auto& [name, value, low, high] : chart.rows) {
    middle += row_height;
    if (std::isnan(value)) {
      body += svg::short_text(0, middle + 4, name, 40, R"(font-weight="600")");
      continue;
    }
    const double from = std::min(axis.pixel(0), axis.pixel(value));
    body += svg::short_text(bars_start - 8, middle + 4, name, 28, svg::at_end) +
            fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="12" fill="{}" opacity="0.75">)"
                        "<title>{:.3g}</title></rect>",
                        from, middle - 6, std::abs(axis.pixel(value) - axis.pixel(0)), svg::colour(value < 0 ? 1 : 0),
                        value);
    if (std::isfinite(low + high)) body += svg::line(axis.pixel(low), middle, axis.pixel(high), middle, 0.9);
  }
  return svg::document(chart.title, width, rows_end + 44, body);
}

}  // namespace archcast::report
