#pragma once

#include "search/generator.hpp"
#include "search/problem.hpp"

/// The ways to search. Each adds to the archive until that holds `budget` architectures, or it finds no new ones.
namespace archcast {

void search_randomly(Archive& archive, std::size_t budget, std::uint64_t seed);

/// Mutation and crossover of the best so far.
void search_by_evolution(Archive& archive, std::size_t budget, std::uint64_t seed);

struct DiffusionOptions {
  SamplerOptions sampler;
  /// The strongest pull toward the goal, in deviations of unguided samples. 0 turns guidance off, for limits too.
  double guidance = 16;
};

/// Draws `budget` samples. A first batch without guidance sets the scale of each goal and limit.
void search_by_diffusion(Archive& archive, Generator& generator, const DiffusionOptions& options, std::size_t budget,
                         std::uint64_t seed);

}  // namespace archcast
