#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/chart.hpp"
#include "report/row_chart.hpp"
#include "report/text_layout.hpp"
#include "space/description.hpp"

namespace archcast::report {

struct CaptionedSketch {
  std::string caption;
  space::Sketch sketch;
};

/// An HTML page that needs no other file. Everything added to it is escaped, and shows no absolute path.
class Page {
 public:
  explicit Page(std::string title) : title_(std::move(title)) {}

  void heading(std::string_view text);
  void subheading(std::string_view text);
  void paragraph(std::string_view text);
  /// `text` is worded as for Runner::warn().
  void warning(std::string_view text);
  void findings(const Findings& findings);
  /// With a `summary`, it is folded away behind that.
  void table(const Grid& grid, std::string_view summary = "");
  void chart(const Chart& chart);
  void chart(const RowChart& chart);
  void bars(const BarChart& chart);
  void drawing(const CaptionedSketch& drawing);
  void code(std::string_view summary, std::string_view text);
  /// Folds away whatever `add` adds.
  void fold(std::string_view summary, const std::function<void()>& add);

  /// Charts beside one of the drawings, which is that of the mark or table row last pointed at. The table's rows stand
  /// for the first drawings. A page has at most one of these.
  void explorer(const std::vector<Chart>& charts, const std::vector<CaptionedSketch>& drawings, const Grid& table);

  std::string html() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace archcast::report
