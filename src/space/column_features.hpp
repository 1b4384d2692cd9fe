#pragma once

// The features of a space of columns. Stored models rely on their order.
//
// Variables whose names differ only in a number, such as block0_e and block1_e, are a family. They share a group of
// features, and so a relevance, and their sums and products stand for the size of the network. A choice such as
// "conv-3-64" is split into its parts, each of which counts as a variable.

#include <span>
#include <vector>

#include "space/column_variable.hpp"
#include "space/space.hpp"

namespace archcast::space {

/// Outputs that are each a weighted sum of products of inputs.
struct Polynomials {
  struct Term {
    int output = 0;
    float weight = 1;
    std::vector<int> factors;  ///< Positions among the inputs.
  };
  static constexpr int most_factors = 3;

  int outputs = 0;
  std::vector<Term> terms;

  std::vector<float> apply(std::span<const float> inputs) const;
};

/// Two layers of polynomials, which are plain data so that an export can compute them too.
struct ColumnFeatures {
  explicit ColumnFeatures(const std::vector<ColumnVariable>& variables);

  /// The inputs are the flattened node matrix, followed by each number's level(), or 0 if it is blank.
  std::vector<float> compute(std::span<const float> inputs) const;

  /// A number's place in its range, from -1 to 1.
  static double level(const NumberVariable& range, double number);
  /// This is added before a logarithm is taken.
  static constexpr float least_sum = 1e-3F;

  Polynomials quantities;   ///< Linear in the inputs.
  Polynomials features;     ///< Of the quantities.
  int first_logarithm = 0;  ///< The features from here on are logarithms of their polynomials.
  std::vector<FeatureGroup> groups;
};

}  // namespace archcast::space
