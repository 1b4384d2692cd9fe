#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/builder.hpp"
#include "graph/graph.hpp"

namespace archcast::graph {

/// One layer's weights in PyTorch's layout, with any batch norm folded in. Either may be empty. A batch norm that
/// stands alone has a scale and a shift for each channel.
struct WeightValues {
  std::vector<float> weight;
  std::vector<float> bias;
};

Shape weight_shape(const Layer& layer);

/// Layers with their weights, which is all that a file of the network needs. The last layer is the output.
struct WeightedNetwork {
  std::vector<PlacedLayer> layers;
  std::vector<WeightValues> weights;  ///< For each layer.
  Shape input;                        ///< [batch, channels, height, width]. A batch of 0 is left open.
  std::map<std::string, std::string> metadata;
};

/// It is a prime, so that the rows of a matrix do not repeat.
inline constexpr std::size_t random_pool_size = 65'537;

/// Fills `values` with seeded normal values. They are cut from one pool, which is far quicker than drawing them.
void fill_randomly(std::span<float> values, double mean, double deviation, std::uint64_t seed);

/// With weights that keep the activations near unit size, since tiny numbers slow some processors down.
WeightedNetwork with_random_weights(std::vector<PlacedLayer> layers, int batch, std::uint64_t seed);

}  // namespace archcast::graph
