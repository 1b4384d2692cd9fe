#include "report/text_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "report/markup.hpp"

namespace archcast::report {

std::string render_text(const Grid& grid) {
  std::vector<std::size_t> widths;
  for (const Strings& row : grid) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], count_characters(row[column]));
  }
  std::string text;
  for (const Strings& row : grid) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - count_characters(row[column]), ' ');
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

std::string render_text(const Findings& findings) {
  constexpr std::size_t line_width = 100;
  std::size_t indent = 0;
  for (const Finding& finding : findings) indent = std::max(indent, count_characters(finding.topic) + 3);
  std::string text;
  for (const auto& [topic, sentences] : findings) {
    std::string line = fmt::format("  {:{}}", topic, indent - 2);
    for (const std::string& word : words(sentences)) {
      if (count_characters(line) + 1 + count_characters(word) > line_width)
        text += std::exchange(line, std::string(indent, ' ')) + '\n';
      line += ' ' + word;
    }
    text += line + '\n';
  }
  return text;
}

std::string format_for_prose(double value, int digits) {
  const double size = std::abs(value);
  if (size == 0 || !std::isfinite(size)) return size == 0 ? "0" : "–";
  if (size >= 1e9 || size < 1e-4) return fmt::format("{:.{}e}", value, digits - 1);
  return fmt::format("{:.{}f}", value, std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(size)))));
}

}  // namespace archcast::report
