#include "nn/nodes.hpp"

namespace archcast {

Tensor node_tensor(const Space& space, std::span<const Architecture> architectures) {
  Tensor nodes = torch::zeros({std::ssize(architectures), space.nodes(), space.operations()});
  auto* matrix = nodes.data_ptr<float>();
  for (const Architecture& architecture : architectures) {
    space.encode(architecture.ops, matrix);
    matrix += space.nodes() * space.operations();
  }
  return nodes;
}

Tensor resolution_tensor(std::span<const Architecture> architectures) {
  std::vector<float> values;
  for (const Architecture& architecture : architectures) values.push_back(architecture.resolution);
  return to_tensor(values);
}

Tensor adjacency_tensor(const Space& space) { return to_tensor(space.adjacency(), {1, space.nodes(), space.nodes()}); }

Tensor reachability(const Tensor& adjacency) {
  Tensor reach = adjacency;
  for (std::int64_t length = 1; length < adjacency.size(-1); length *= 2)
    reach = (reach + reach.matmul(reach)).clamp_max(1);
  return reach;
}

Tensor choice_bias(const Space& space) {
  const int columns = 1 + space.operations();
  std::vector<float> bias(space.nodes() * columns, -1e9F);
  for (int node = 0; node < space.nodes(); ++node) {
    for (const auto op : space.shape().choices[node]) bias[(node * columns) + op + 1] = 0;
  }
  return to_tensor(bias, {space.nodes(), columns});
}

Tensor soften(const Tensor& noisy, const Tensor& sigma, const Tensor& choice_bias) {
  // Against an empty node, operation o has the log likelihood ratio 2 x[o] / sigma².
  const Tensor evidence = 2 * noisy / sigma.clamp_min(0.05).square().view({-1, 1, 1});
  return (torch::constant_pad_nd(evidence, {1, 0}) + choice_bias).softmax(-1).slice(-1, 1);
}

}  // namespace archcast
