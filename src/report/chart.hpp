#pragma once

#include <string>
#include <vector>

namespace archcast::report {

/// A point that stands for one of a page's drawings.
struct Mark {
  std::size_t drawing = 0;
  std::string name;
};

struct Series {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
  bool line = false;        ///< Otherwise points. A line starts anew after an x of NaN.
  std::vector<Mark> marks;  ///< For each point, or empty.
};

/// A dashed line across a chart. It is left out if it lies far from all points.
struct LimitLine {
  std::string name;
  double value = 0;
  bool on_x = true;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::string y_label;
  bool log_x = false;
  bool log_y = false;
  bool diagonal = false;  ///< Gives both axes one range, and draws y = x.
  std::vector<Series> series;
  std::vector<LimitLine> limits;
};

/// An `<svg>` element. Points that are not finite are left out, and those of a large series are thinned evenly.
std::string render_svg(const Chart& chart);

/// A group of bars for each category, with a line at 1. A series has only `y`, where NaN is marked as missing.
struct BarChart {
  std::string title;
  std::string y_label;
  std::string note_label;
  std::vector<std::string> categories;
  std::vector<std::string> notes;  ///< Above each group.
  std::vector<Series> series;
};

/// One below the other.
std::string render_svg(const std::vector<BarChart>& charts);

}  // namespace archcast::report
