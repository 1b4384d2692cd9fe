#pragma once

#include <cstdint>

#include "core/runner.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// A small process that repeats another model's predictions, which are the targets of `samples`. Its inducing points
/// are among those samples, and are only as many as bring its error within the `tolerance`. Its deviation is the same
/// everywhere, and covers both that error and the other model's own `deviation`.
GaussianProcess imitate(const FeatureBlocks& blocks, const Samples& samples, double deviation, double tolerance,
                        std::uint64_t seed, const Runner& runner);

}  // namespace archcast::gp
