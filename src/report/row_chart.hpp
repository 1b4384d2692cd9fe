#pragma once

#include <string>
#include <vector>

#include "core/statistics.hpp"

namespace archcast::report {

/// Horizontal bars from 0, each with its name to the left.
struct RowChart {
  struct Row {
    std::string name;
    double value = unmeasured;  ///< With none, the row is a heading.
    double low = unmeasured;    ///< The ends of a whisker, if it has one.
    double high = unmeasured;
  };

  std::string title;
  std::string axis_label;
  std::vector<Row> rows;
};

std::string render_svg(const RowChart& chart);

}  // namespace archcast::report
