#include "graph/weights.hpp"

#include <cmath>

#include "core/random.hpp"

namespace archcast::graph {

Shape weight_shape(const Layer& layer) {
  if (layer.op == Op::conv2d) return {layer.out_c, layer.in_c / layer.groups, layer.kernel, layer.kernel};
  if (layer.op == Op::conv_transpose2d) return {layer.in_c, layer.out_c / layer.groups, layer.kernel, layer.kernel};
  if (layer.op == Op::dense) return {layer.out_c, std::int64_t{layer.in_c} * layer.in_h * layer.in_w};
  return {layer.out_c};
}

void fill_randomly(std::span<float> values, double mean, double deviation, std::uint64_t seed) {
  static const std::vector<float> pool = [] {
    Rng rng(0);
    std::vector<float> normal(random_pool_size);
    for (float& value : normal) value = static_cast<float>(rng.normal());
    return normal;
  }();
  std::size_t at = mix_seed(seed, 0) % pool.size();
  for (float& value : values) {
    value = static_cast<float>(mean + (deviation * pool[at]));
    if (++at == pool.size()) at = 0;
  }
}

WeightedNetwork with_random_weights(std::vector<PlacedLayer> layers, int batch, std::uint64_t seed) {
  const Layer& first = layers.front().layer;
  WeightedNetwork network{.input = {batch, first.in_c, first.in_h, first.in_w}};
  for (const PlacedLayer& placed : layers) {
    const Layer& layer = placed.layer;
    const bool is_norm = layer.op == Op::batch_norm;
    WeightValues& values = network.weights.emplace_back();
    if (!layer.has_weights() && !is_norm) continue;
    values.weight.resize(static_cast<std::size_t>(count_elements(weight_shape(layer))));
    values.bias.resize(is_norm || layer.bias || layer.batch_norm ? layer.out_c : 0);
    const std::uint64_t own = mix_seed(seed, network.weights.size());
    fill_randomly(values.weight, is_norm ? 1 : 0, is_norm ? 0.1 : std::sqrt(layer.out_c / layer.weights()), own);
    fill_randomly(values.bias, 0, 0.1, own + 1);
  }
  network.layers = std::move(layers);
  return network;
}

}  // namespace archcast::graph
