#pragma once

#include <cstdint>
#include <vector>

#include "space/layer.hpp"

namespace archcast {

/// Distinct layers that take turns at being a plain, depthwise or dilated convolution, a dense layer, an average pool
/// and a max pool. Sizes are log-uniform, with at most two billion MACs an image.
std::vector<Layer> random_layers(int count, int batch, std::uint64_t seed);

/// Throws a UserError if the layer cannot be timed here.
void check_runnable(const Layer& layer);

}  // namespace archcast
