#pragma once

#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::data {

/// Rows of shares, each of which adds up to 1.
using Distributions = std::vector<std::vector<double>>;

/// How often a set of architectures makes each choice.
struct Frequencies {
  Distributions operations;  ///< [variable][1 + choice], with an empty one first.
  Distributions depths;      ///< [stage][nodes in use]. Empty if no node of the space can be empty.
  Distributions numbers;     ///< One row, with a share for each combination of numbers that was counted.
};

/// Numbers that are not among `combinations` count as the nearest that are.
Frequencies count_choices(const space::Space& space, std::span<const space::Architecture> architectures,
                          const std::vector<space::Numbers>& combinations);

/// The mean over the rows of the total variation distance, from 0 for equal shares to 1. NaN with no rows.
double total_variation(const Distributions& a, const Distributions& b);

/// The position of the combination that is nearest to `numbers`.
std::size_t nearest_combination(const std::vector<space::Numbers>& combinations, const space::Numbers& numbers);

/// Tells architectures apart by their choices alone.
std::int64_t fingerprint_of(const space::Choices& choices);

}  // namespace archcast::data
