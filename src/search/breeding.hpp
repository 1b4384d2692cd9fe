#pragma once

// New architectures from old ones, within a problem's space, grids and subspace.

#include <functional>
#include <vector>

#include "search/problem.hpp"

namespace archcast::search {

using Architectures = std::vector<space::Architecture>;

/// A random point. Like one of breed(), it may need repair.
space::Architecture draw(const Problem& problem, Rng& rng);

/// A mutation of `parent`, which is crossed with `mate` half of the time.
space::Architecture breed(const Problem& problem, space::Architecture parent, const space::Architecture& mate,
                          Rng& rng);

/// The valid architectures that differ from this one in a single choice, or by a step along one grid.
Architectures neighbours(const Problem& problem, const space::Architecture& architecture, Rng& rng);

/// Repairs proposals until it has `count` distinct ones that the problem admits and that are wanted, or until that
/// seems hopeless. They are in the order in which they were proposed.
Architectures gather_valid(const Problem& problem, std::size_t count, Rng& rng,
                           const std::function<space::Architecture()>& propose,
                           const std::function<bool(const space::Architecture&)>& is_wanted);

}  // namespace archcast::search
