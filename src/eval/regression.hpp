#pragma once

#include <cstdint>
#include <vector>
#include "core/statistics.hpp"

namespace archcast::eval {

/// Rows of plain numbers to learn from and to predict, as the baselines of a study take them.
struct Regression {
  std::size_t columns = 0;
  std::vector<double> inputs;  ///< [rows, columns]
  std::vector<double> targets;
  std::vector<double> queries;  ///< [count, columns]
  std::uint64_t seed = 0;

  std::size_t rows() const { return targets.size(); }
  std::size_t query_count() const { return queries.size() / columns; }
  Values input(std::size_t row) const { return Values(inputs).subspan(row * columns, columns); }
  Values query(std::size_t row) const { return Values(queries).subspan(row * columns, columns); }
};

}  // namespace archcast::eval
