#pragma once

// The traits and sketches of Once-for-All's subnets.

#include "space/space.hpp"

namespace archcast::space::ofa {

/// For MobileNetV3 and ProxylessNAS.
std::vector<Trait> mobile_traits(const Architecture& architecture);
Sketch mobile_sketch(const Architecture& architecture);

std::vector<Trait> resnet_traits(const Architecture& architecture);
Sketch resnet_sketch(const Architecture& architecture);

}  // namespace archcast::space::ofa
