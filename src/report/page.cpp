#include "report/page.hpp"

#include <fmt/format.h>

#include "report/drawing.hpp"
#include "report/markup.hpp"
#include "report/page_assets.hpp"

namespace archcast::report {
namespace {

std::string element(std::string_view tag, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, page_text(text));
}

std::string table_markup(const Grid& grid, bool rows_have_drawings) {
  const auto cells = [](const Strings& row, std::string_view tag) {
    std::string markup;
    for (const std::string& cell : row) markup += element(tag, cell, &cell == row.data() ? R"( class="name")" : "");
    return markup;
  };
  std::string rows;
  for (std::size_t row = 1; row < grid.size(); ++row)
    rows += fmt::format("<tr{}>{}</tr>\n", rows_have_drawings ? fmt::format(R"( data-drawing="{}")", row - 1) : "",
                        cells(grid[row], "td"));
  return fmt::format("<div class=\"wide\"><table><thead><tr>{}</tr></thead>\n<tbody>{}</tbody></table></div>\n",
                     cells(grid.front(), "th"), rows);
}

std::string figure_markup(const CaptionedSketch& drawing, bool hidden) {
  std::string markup = element("figcaption", drawing.caption) + render_svg(drawing.sketch);
  for (const std::string& note : drawing.sketch.notes) markup += element("p", note);
  return fmt::format("<figure{}>{}</figure>\n", hidden ? " hidden" : "", markup);
}

}  // namespace

void Page::heading(std::string_view text) { body_ += element("h2", text) + '\n'; }

void Page::subheading(std::string_view text) { body_ += element("h3", text) + '\n'; }

void Page::paragraph(std::string_view text) { body_ += element("p", text) + '\n'; }

void Page::warning(std::string_view text) {
  body_ += element("p", fmt::format("Warning: {}.", text), R"( class="warning")") + '\n';
}

void Page::findings(const Findings& findings) {
  body_ += "<dl>";
  for (const auto& [topic, text] : findings) body_ += element("dt", topic) + element("dd", text) + '\n';
  body_ += "</dl>\n";
}

void Page::table(const Grid& grid, std::string_view summary) {
  fold(summary, [&] { body_ += table_markup(grid, false); });
}

void Page::chart(const Chart& chart) { body_ += render_svg(chart) + '\n'; }

void Page::chart(const RowChart& chart) { body_ += render_svg(chart) + '\n'; }

void Page::bars(const BarChart& chart) {
  body_ += "<div class=\"wide\">" + render_svg(std::vector{chart}) + "</div>\n";
}

void Page::drawing(const CaptionedSketch& drawing) { body_ += figure_markup(drawing, false); }

void Page::code(std::string_view summary, std::string_view text) {
  fold(summary, [&] { body_ += element("pre", text) + '\n'; });
}

void Page::fold(std::string_view summary, const std::function<void()>& add) {
  if (!summary.empty()) body_ += "<details>" + element("summary", summary);
  add();
  if (!summary.empty()) body_ += "</details>\n";
}

void Page::explorer(const std::vector<Chart>& charts, const std::vector<CaptionedSketch>& drawings, const Grid& table) {
  body_ += R"(<div class="explorer"><div class="charts">)";
  for (const Chart& one : charts) chart(one);
  body_ += R"(</div><div aria-live="polite">)";
  for (const CaptionedSketch& one : drawings) body_ += figure_markup(one, &one != drawings.data());
  body_ += "</div></div>\n" + table_markup(table, true);
}

std::string Page::html() const {
  // The policy keeps the browser from fetching anything.
  return fmt::format(
      "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" "
      "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
      "{}<style>{}</style></head>\n<body>{}\n{}<script>{}</script></body></html>\n",
      element("title", title_), page_style, element("h1", title_), body_, page_script);
}

}  // namespace archcast::report
