#pragma once

// New architectures from old ones, within a problem's space, grids and subspace.

#include <functional>
#include <vector>

#include "search/problem.hpp"

namespace archcast::search {

using Architectures = std::vector<space::Architecture>;

/// A random point. It may need repair.
space::Architecture draw(const Problem& problem, Rng& rng);

/// What evolution breeds from, and adds its children to.
struct Population {
  /// The next generation's parents, the best first. None end the evolution.
  std::function<Architectures()> select;
  std::function<bool(const space::Architecture&)> is_new;
  std::function<void(const Architectures&)> add;
};

/// Breeds generations of new and valid architectures, by mutation and crossover, until the population selects no more
/// parents or none can be found. `size` gives each generation's. With a `tournament`, the better of two parents breeds.
void evolve(const Problem& problem, const Population& population, const std::function<std::size_t()>& size,
            bool tournament, Rng& rng);

/// The valid architectures that differ from this one in a single choice, or by a step along one grid.
Architectures neighbours(const Problem& problem, const space::Architecture& architecture, Rng& rng);

/// Where a grid has no room left between the first of these and another, the points halfway between their numbers.
Architectures midpoints(const Problem& problem, const Architectures& best, Rng& rng);

/// Repairs proposals until it has `count` distinct ones that the problem admits and that are wanted, or until that
/// seems hopeless. They are in the order in which they were proposed.
Architectures gather_valid(const Problem& problem, std::size_t count, Rng& rng,
                           const std::function<space::Architecture()>& propose,
                           const std::function<bool(const space::Architecture&)>& is_wanted);

}  // namespace archcast::search
