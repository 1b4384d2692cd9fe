#include "neural/nodes.hpp"

#include "space/graph_features.hpp"

#include "core/error.hpp"

namespace archcast::neural {

GraphBatch GraphBatch::of(const space::Space& space, std::span<const space::Architecture> architectures) {
  const Tensor nodes = torch::zeros({std::ssize(architectures), space.nodes(), space.operations()});
  const bool shared = space.shape().shared_arcs.has_value();
  std::vector<float> adjacency = shared ? space.adjacency({}) : std::vector<float>();
  std::vector<float> numbers;
  auto* matrix = nodes.data_ptr<float>();
  for (const space::Architecture& architecture : architectures) {
    space.encode(architecture.choices, std::exchange(matrix, matrix + (space.nodes() * space.operations())));
    numbers.insert(numbers.end(), architecture.numbers.begin(), architecture.numbers.end());
    if (!shared && space.nodes() > 0) std::ranges::copy(space.adjacency(architecture), std::back_inserter(adjacency));
  }
  return {nodes, to_tensor(adjacency, {shared ? 1 : nodes.size(0), space.nodes(), space.nodes()}),
          to_tensor(numbers, {nodes.size(0), std::ssize(space.numbers())})};
}

GraphBatch GraphBatch::of(const model::StructureFeatures& features,
                          std::span<const space::Architecture> architectures) {
  GraphBatch batch = of(features.space(), architectures);
  const std::int64_t first = features.first_graph_column();
  if (first == features.width()) return batch;
  gp::FeatureMatrix all = features.compute(architectures);
  batch.numbers =
      torch::cat({batch.numbers, torch::from_blob(all.data(), {all.rows(), all.cols()}).slice(1, first)}, 1);
  if (!features.of_graphs()) return batch;
  std::vector<float> outlines;
  for (const space::Architecture& architecture : architectures)
    std::ranges::copy(space::GraphOutline::of(*features.space().graph_at_usual_sizes(architecture)),
                      std::back_inserter(outlines));
  batch.numbers = torch::cat({batch.numbers, to_tensor(outlines, {all.rows(), space::GraphOutline::size})}, 1);
  return batch;
}

Tensor product_factors(const std::vector<std::vector<int>>& products, const space::Space& space) {
  const std::size_t most = std::ranges::max(products, {}, &std::vector<int>::size).size();
  // Shorter products are padded with the position of the 1.
  std::vector<std::int64_t> factors((products.size() + 1) * most, space.nodes() * space.operations());
  for (std::size_t row = 0; row < products.size(); ++row) std::ranges::copy(products[row], &factors[row * most]);
  return to_tensor(factors, {std::ssize(products) + 1, -1});
}

Tensor table_inputs(const Tensor& nodes, const Tensor& factors) {
  const Tensor entries = torch::constant_pad_nd(nodes.flatten(1), {0, 1}, 1);
  return factors.defined() ? entries.index_select(1, factors.flatten()).unflatten(1, factors.sizes()).prod(2) : entries;
}

Tensor resolutions_of(const space::Space& space, const Tensor& numbers) {
  const auto index = space.resolution_index();
  return index ? numbers.select(1, *index) : numbers.new_full({numbers.size(0)}, space.shape().fixed_resolution);
}

Tensor reachability(const Tensor& adjacency) {
  Tensor reach = adjacency;
  for (std::int64_t length = 1; length < adjacency.size(-1); length *= 2)
    reach = (reach + reach.matmul(reach)).clamp_max(1);
  return reach;
}

Tensor choice_bias(const space::Space& space) {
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

}  // namespace archcast::neural
