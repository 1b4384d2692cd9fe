#include "neural/layers/layer_model.hpp"

#include "neural/compute.hpp"

namespace archcast::neural {
namespace {

Tensor output_index(int output, const Tensor& like) {
  return torch::full({1}, output, torch::dtype(torch::kInt64).device(like.device()));
}

void append_estimates(const Tensor& rows, bool of_networks, data::Estimates& estimates) {
  const auto values = to_vector(rows);
  for (std::size_t first = 0; first < values.size(); first += rows.size(1)) {
    const double* row = &values[first];
    estimates.push_back({row[field::value], row[field::low], row[field::high], row[outside_column] > 1e-6,
                         !of_networks && row[measured_column] == 1, of_networks ? row[layer_sum_column] : 0});
  }
}

}  // namespace

NetworkTotal::NetworkTotal(const gp::LabelModel& ratio, double layer_error)
    : ratio_(register_module("ratio", std::make_shared<TorchProcess>(ratio))), layer_error_(layer_error) {}

Tensor NetworkTotal::features(const Tensor& terms) {
  const auto sums = terms.unbind(1);
  const Tensor per_time = sums[term::time].clamp_min(1e-9).reciprocal();
  return torch::stack({per_time, sums[term::count] * per_time, sums[term::outputs] * per_time * 1e-6,
                       sums[term::macs] * per_time * 1e-9, sums[term::depthwise_time] * per_time,
                       sums[term::pointwise_time] * per_time, per_time.log()},
                      1);
}

gp::FeatureBlocks NetworkTotal::blocks() {
  gp::FeatureBlocks blocks;
  gp::add_block(blocks, "overheads", 3);
  gp::add_block(blocks, "mix of layers", 4);
  return blocks;
}

Tensor NetworkTotal::forward(const Tensor& terms) const {
  const Tensor sum = terms.select(1, term::time);
  const auto ratio = ratio_->forward(features(terms)).unbind(1);
  // The errors of unmeasured layers partly cancel. Half of one layer's is taken to remain.
  const Tensor unsure = 0.5 * layer_error_ * terms.select(1, term::unseen_time) / sum.clamp_min(1e-9);
  const auto reach = [&](field::Field end) { return torch::hypot((ratio[end] / ratio[field::value]).log(), unsure); };
  const Tensor value = sum * ratio[field::value];
  return torch::stack({value, value * (-reach(field::low)).exp(), value * reach(field::high).exp(),
                       terms.select(1, term::outside).round(), sum},
                      1);
}

Tensor architecture_terms(LayerCosts& costs, const Tensor& nodes, const Tensor& resolutions, int output) {
  const Tensor chosen = costs.chosen_rows(nodes);
  Tensor terms = chosen.new_zeros({chosen.size(0), term::size});
  for (const Tensor& resolution : std::get<0>(torch::_unique(resolutions.detach().to(torch::kFloat64))).split(1)) {
    const Tensor rows = (resolutions == resolution).nonzero().flatten();
    terms = terms.index_copy(
        0, rows, chosen.index_select(0, rows).matmul(costs.cost_table(resolution, output_index(output, nodes))));
  }
  return terms;
}

Tensor architecture_terms(LayerCosts& costs, const space::Space& space,
                          std::span<const space::Architecture> architectures, int output) {
  if (costs.has_cost_table()) {
    const GraphBatch graphs = GraphBatch::of(space, architectures);
    return architecture_terms(costs, graphs.nodes, resolutions_of(space, graphs.numbers), output);
  }
  const Tensor terms = torch::empty({std::ssize(architectures), term::size}, torch::kFloat64);
  for (std::int64_t row = 0; row < terms.size(0); ++row) {
    std::vector<graph::Layer> layers;
    for (const graph::PlacedLayer& placed : space.build_graph(architectures[row]).layers) {
      layers.push_back(placed.layer.deployed());
      layers.back().batch = costs.batch(output);
    }
    terms[row] = costs.terms(layer_tensor(layers), output_index(output, terms)).sum(0);
  }
  return terms;
}

TorchLayerModel::TorchLayerModel(space::SpacePtr space, io::TensorMap tensors, torch::Device device)
    : space_(std::move(space)), tensors_(std::move(tensors)), costs_(std::make_shared<LayerCosts>(tensors_)) {
  costs_->to(device);
  for (int output = 0; output < costs_->outputs(); ++output) {
    const io::TensorMap ratio = io::tensors_below(tensors_, NetworkTotal::prefix(output));
    if (ratio.empty()) continue;
    totals_[output] = std::make_shared<NetworkTotal>(gp::LabelModel::load(ratio), costs_->unseen_error(output));
    totals_[output]->to(device);
  }
}

Tensor TorchLayerModel::forward(const Tensor& nodes, const Tensor& numbers, int output) const {
  const Tensor resolution = resolutions_of(*space_, numbers).detach().narrow(0, 0, 1).to(torch::kFloat64);
  const Tensor table = costs_->cost_table(resolution, output_index(output, nodes));
  return totals_.at(output)->forward(costs_->chosen_rows(nodes).matmul(table));
}

data::Estimates TorchLayerModel::predict_layers(std::span<const graph::Layer> layers, int output,
                                                const Runner& runner) const {
  const ComputeScope scope(at_full_precision(runner));
  data::Estimates estimates;
  if (layers.empty()) return estimates;
  for (const Tensor& part : layer_tensor(layers).split(4096))
    append_estimates(costs_->cost(part, output_index(output, part)), false, estimates);
  return estimates;
}

data::Estimate TorchLayerModel::predict_network(std::span<const graph::Layer> layers, int output,
                                                const Runner& runner) const {
  const ComputeScope scope(at_full_precision(runner));
  const Tensor all = layer_tensor(layers);
  data::Estimates estimates;
  append_estimates(totals_.at(output)->forward(costs_->terms(all, output_index(output, all)).sum(0, true)), true,
                   estimates);
  return estimates.front();
}

data::Estimates TorchLayerModel::predict_architectures(std::span<const space::Architecture> architectures, int output,
                                                       const Runner& runner) const {
  const ComputeScope scope(at_full_precision(runner));

  data::Estimates estimates;
  append_estimates(totals_.at(output)->forward(architecture_terms(*costs_, *space_, architectures, output)), true,
                   estimates);
  return estimates;
}

}  // namespace archcast::neural
