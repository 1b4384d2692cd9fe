#pragma once

#include <cstdint>
#include <vector>

#include "graph/layer.hpp"

namespace archcast::measure {

/// Distinct layers that take turns at being a plain, depthwise or dilated convolution, a dense layer, an average pool
/// and a max pool. Sizes are log-uniform, with at most two billion MACs an image.
std::vector<graph::Layer> random_layers(int count, int batch, std::uint64_t seed);

/// Throws a UserError if the layer cannot be timed here.
void check_runnable(const graph::Layer& layer);

}  // namespace archcast::measure
