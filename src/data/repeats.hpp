#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "data/dataset.hpp"

namespace archcast::data {

/// The rows of one label that have the same architecture and context, and so would be averaged.
class Repeats {
 public:
  using RowPair = std::pair<std::size_t, std::size_t>;

  Repeats(const Dataset& dataset, std::size_t label);

  /// Whether the label differs with a column, whose cells these are: by far more than repeats do, or always in the same
  /// direction. If so, it gives two rows that show it.
  std::optional<RowPair> differ_with(const Strings& cells) const;

  /// Two rows that show it, if most repeats differ by far more than noise would.
  std::optional<RowPair> disagreement() const;

 private:
  /// The second row's label minus the first's, in units of 5 points for accuracy, and otherwise of 35% of their mean.
  double gap(RowPair rows) const;
  bool is_steady_shift(const std::vector<RowPair>& pairs) const;

  const std::vector<double>& values_;
  double full_accuracy_;  ///< 1 or 100. It is infinite for other labels.
  std::vector<RowPair> pairs_;
};

}  // namespace archcast::data
