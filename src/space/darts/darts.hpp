#pragma once

#include "space/space.hpp"

namespace archcast::space {

inline constexpr const char* darts_space = "darts";

/// The cells of DARTS (Liu et al., 2019), in its network for CIFAR-10.
SpacePtr make_darts(const SpaceSpec& spec);

}  // namespace archcast::space
