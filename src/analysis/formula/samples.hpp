#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/formula/evaluator.hpp"

namespace archcast::analysis::formula {

enum class Loss : std::uint8_t { relative, absolute, classes };

/// Rows to fit or to judge on.
struct Samples {
  std::vector<std::vector<double>> variables;  ///< [variable][row]
  std::vector<double> targets;                 ///< For classes: 1 or -1.
  Loss loss = Loss::relative;

  std::size_t size() const { return targets.size(); }
  double weight(std::size_t row) const { return loss == Loss::relative ? 1 / std::abs(targets[row]) : 1; }
  Samples select(std::span<const std::size_t> rows) const;
  PackedRows packed() const;
  /// The mean relative or absolute error, or the share that is misclassified. Infinite if a prediction is not finite.
  double error(const std::vector<double>& predictions) const;
};

}  // namespace archcast::analysis::formula
