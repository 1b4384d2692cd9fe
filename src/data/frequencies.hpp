#pragma once

#include <span>
#include <vector>

#include "space/space.hpp"

namespace archcast {

/// Rows of shares, each of which adds up to 1.
using Distributions = std::vector<std::vector<double>>;

/// How often a set of architectures makes each choice.
struct Frequencies {
  Distributions operations;   ///< [node][1 + operation], with an empty node first.
  Distributions depths;       ///< [stage][nodes in use]. Empty if no node of the space can be empty.
  Distributions resolutions;  ///< One row, over the resolutions that were counted.
};

/// `resolutions` are in rising order. Others count as the nearest.
Frequencies count_choices(const Space& space, std::span<const Architecture> architectures,
                          const std::vector<int>& resolutions);

/// The mean over the rows of the total variation distance, from 0 for equal shares to 1. NaN with no rows.
double distance(const Distributions& a, const Distributions& b);

/// The position of the one in `resolutions` that is nearest to `resolution`.
std::size_t nearest_resolution(const std::vector<int>& resolutions, int resolution);

/// Tells architectures apart by their operations alone.
std::int64_t fingerprint_of(const Ops& ops);

}  // namespace archcast
