#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "gp/matrix.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

/// Decision trees whose predictions are averaged.
struct Forest {
  /// A row whose feature `column` is above the threshold goes on to node `first + 1`, and any other to node `first`. A
  /// leaf leads to itself.
  struct Node {
    std::int32_t column = 0;
    float threshold = std::numeric_limits<float>::infinity();
    std::int32_t first = 0;
    float value = 0;  ///< What a leaf predicts.
  };
  std::vector<Node> nodes;  ///< The roots come first. A node's children come after it.
  std::int32_t trees = 0;

  /// So many trees of one leaf each.
  static Forest of_leaves(std::int32_t trees);
  /// Gives a leaf two children, and returns the first.
  std::int32_t split(std::int32_t leaf, std::int64_t column, float threshold);

  bool empty() const { return trees == 0; }
  /// The most splits on the way to any leaf.
  int depth() const;

  /// The mean and the variance of the trees' predictions, for each row.
  struct Votes {
    Vector mean, variance;
  };
  /// Throws a UserError if the trees need a column that the features lack.
  Votes predict(const FeatureMatrix& features, int threads = 1) const;

  /// The names of its tensors start with `name`. An empty forest has none.
  void save(const std::string& name, io::TensorMap& tensors) const;
  /// Throws a UserError if the tensors do not fit each other.
  static Forest load(const std::string& name, const io::TensorMap& tensors);
};

/// Whether a tree may split between two values of a feature. An export rounds its features a little differently, so
/// values that differ only by rounding count as equal.
inline bool lie_apart(float lower, float higher) {
  return higher - lower > 1e-4F * std::max({std::abs(lower), std::abs(higher), 1e-2F});
}

/// A random threshold between two such values, which keeps clear of both.
inline float threshold_between(float lower, float higher, Rng& rng) {
  return std::lerp(lower, higher, static_cast<float>(0.01 + (0.98 * rng.uniform())));
}

}  // namespace archcast::gp
