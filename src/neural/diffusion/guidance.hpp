#pragma once

#include <cstdint>

#include "neural/diffusion/generator.hpp"

namespace archcast::neural {

/// Draws `budget` samples into the archive. A first batch without guidance sets the scale of each goal and limit.
void sample_with_guidance(search::Archive& archive, Generator& generator, const search::DiffusionOptions& options,
                          std::size_t budget, std::uint64_t seed);

}  // namespace archcast::neural
