#pragma once

// Each of these adds to the archive until that holds `budget` architectures, or it finds no new ones.

#include <cstdint>

#include "search/problem.hpp"

namespace archcast::search {

void search_randomly(Archive& archive, std::size_t budget, std::uint64_t seed);

/// Random architectures, and then improve().
void search_by_evolution(Archive& archive, std::size_t budget, std::uint64_t seed);

/// Mutation and crossover of the best so far. With one goal, the last tenth of the budget goes to their neighbours.
void improve(Archive& archive, std::size_t budget, std::uint64_t seed);

}  // namespace archcast::search
