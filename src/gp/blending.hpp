#pragma once

#include "gp/fitting.hpp"

namespace archcast::gp {

/// Gives boosted trees a share in the fit's predictions, as far as they improve those of rows that neither regressor
/// has seen. Those are the validation rows, or if they are few, all rows by cross-validation. The arguments are those
/// that fit_process() was given.
void blend_in_trees(ProcessFit& fit, const FeatureBlocks& blocks, const Samples& train, const Samples& valid,
                    int inducing_points, std::uint64_t seed, const Runner& runner);

}  // namespace archcast::gp
