#include "report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace archcast::report {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1120px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #8884 }
svg { max-width: 100%; vertical-align: top; margin: .6em 1em .6em 0 }
.wide svg { max-width: none }
div, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1em 0 }
th, td { padding: .2em .8em; text-align: right; border-bottom: 1px solid #8883; white-space: nowrap }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
summary { cursor: pointer; margin: .6em 0 }
)";

std::size_t letters(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string element(std::string_view tag, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", tag, escape_markup(text));
}

std::string folded(std::string_view summary, const std::string& markup) {
  return summary.empty() ? markup : fmt::format("<details>{}{}</details>", element("summary", summary), markup);
}

}  // namespace

std::string render_text(const Grid& grid) {
  std::vector<std::size_t> widths;
  for (const Strings& row : grid) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], letters(row[column]));
  }
  std::string text;
  for (const Strings& row : grid) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - letters(row[column]), ' ');
      text.append("  ").append(column == 0 ? row[column] : gap).append(column == 0 ? gap : row[column]);
    }
    text += '\n';
  }
  return text;
}

std::string figure(double value) {
  if (std::isnan(value)) return "–";
  const double size = std::abs(value);
  if (size >= 1e9 || (size < 1e-3 && size > 0)) return fmt::format("{:.2e}", value);
  return fmt::format("{:.{}f}", value, size < 1 ? 4 : std::max(0, 3 - static_cast<int>(std::log10(size))));
}

void Page::heading(std::string_view text) { body_ += element("h2", text) + '\n'; }

void Page::paragraph(std::string_view text) { body_ += element("p", text) + '\n'; }

void Page::table(const Grid& grid, std::string_view summary) {
  std::string rows;
  for (const Strings& row : grid) {
    rows += "<tr>";
    for (const std::string& cell : row) rows += element(&row == grid.data() ? "th" : "td", cell);
    rows += "</tr>\n";
  }
  body_ += folded(summary, "<div><table>" + rows + "</table></div>") + '\n';
}

void Page::chart(const Chart& chart) { body_ += render_svg(chart) + '\n'; }

void Page::bars(const BarChart& chart) {
  body_ += "<div class=\"wide\">" + render_svg(std::vector{chart}) + "</div>\n";
}

void Page::code(std::string_view summary, std::string_view text) {
  body_ += folded(summary, element("pre", text)) + '\n';
}

std::string Page::html() const {
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "{}<style>{}</style></head>\n<body>{}\n{}</body></html>\n",
      element("title", title_), style, element("h1", title_), body_);
}

}  // namespace archcast::report
