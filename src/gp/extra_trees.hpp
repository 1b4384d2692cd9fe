#pragma once

#include <cstdint>

#include "gp/forest.hpp"
#include "gp/process.hpp"

namespace archcast::gp {

/// Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006). They catch the steps and interactions that a smooth
/// kernel blurs. They split on the inputs of the `basis`'s kernel, and more often try those that it found to matter.
Forest fit_extra_trees(const Basis& basis, const Samples& samples, std::uint64_t seed);

}  // namespace archcast::gp
