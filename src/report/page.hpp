#pragma once

#include <string>
#include <vector>

#include "core/text.hpp"
#include "report/chart.hpp"

namespace archcast::report {

/// Rows of text. The first is the header.
using Grid = std::vector<Strings>;

/// Aligned for a terminal: the first column to the left, and the others to the right.
std::string render_text(const Grid& grid);
/// Four significant digits, and a dash for NaN.
std::string figure(double value);

/// An HTML page that needs no other file. Everything added to it is escaped.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  /// With a `summary`, it is folded away behind that.
  void table(const Grid& grid, std::string_view summary = "");
  void chart(const Chart& chart);
  void bars(const BarChart& chart);
  void code(std::string_view summary, std::string_view text);

  std::string html() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace archcast::report
