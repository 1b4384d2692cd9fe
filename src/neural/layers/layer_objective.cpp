#include "neural/layers/layer_objective.hpp"

#include <ranges>

#include "eval/metrics.hpp"
#include "neural/compute.hpp"

namespace archcast::neural {
namespace {

/// Where layers or blocks were measured, whole networks mostly serve the graph-level term, and count for less here.
double weight_of(data::Level level, std::size_t sets) { return level == data::Level::network && sets > 1 ? 0.1 : 1; }

}  // namespace

LayerObjective::LayerObjective(const model::LayerExamples& data, const model::LayerOptions& options,
                               torch::Device device, std::uint64_t seed) {
  std::vector<float> grows;
  std::vector<float> has_parts;
  for (const model::LayerOutput& output : data.outputs) {
    grows.push_back(output.label == "power_w" ? 0 : 1);
    has_parts.push_back(output.rows_of(data::Level::layer) + output.rows_of(data::Level::block) > 0 ? 1 : 0);
  }
  seed_device(torch::kCPU, seed);
  network = whole_.register_module("network", LayerNetwork(options, grows));
  network_shift_ = whole_.register_parameter("network_shift", torch::zeros({std::ssize(grows)}));
  has_parts_ = whole_.register_buffer("has_parts", to_tensor(has_parts));
  whole_.to(device);

  std::map<graph::Layer, std::int64_t> distinct;
  train_ = upload(data, false, distinct, device);
  const auto trained = std::ssize(distinct);
  valid_ = upload(data, true, distinct, device);
  std::vector<graph::Layer> layers(distinct.size());
  for (const auto& [layer, row] : distinct) layers[row] = layer;
  const Tensor all = layer_tensor(layers).to(device);
  network->fit_scaling(LayerShapes(all.slice(0, 0, trained)));
  prepared_ = network->prepare(LayerShapes(all));

  // Each output starts at the right scale, by the finest level that has it.
  const torch::NoGradGuard no_grad;
  Tensor shift = torch::zeros_like(has_parts_);
  for (const Set& set : std::views::reverse(train_)) {
    const auto [sum, count] = total(set, [](const Tensor& error) { return error; });
    shift = torch::where(count > 0, -sum / count, shift);
  }
  network->shift(shift);
}

std::vector<LayerObjective::Set> LayerObjective::upload(const model::LayerExamples& data, bool valid,
                                                        std::map<graph::Layer, std::int64_t>& distinct,
                                                        torch::Device device) const {
  std::vector<Set> sets;
  for (const data::Level level : data::levels) {
    std::vector<const model::LayerExamples::Example*> examples;
    std::int64_t longest = 0;
    for (const auto& example : data.examples) {
      if (example.level != level || example.valid != valid) continue;
      examples.push_back(&example);
      longest = std::max(longest, std::ssize(example.layers));
    }
    if (examples.empty()) continue;
    std::vector<std::int64_t> members(examples.size() * longest);
    std::vector<float> padding(members.size(), masked_out);
    std::vector<float> targets(examples.size() * has_parts_.size(0));
    std::vector<float> measured(targets.size());
    for (std::size_t row = 0; row < examples.size(); ++row) {
      std::size_t at = row * longest;
      for (const graph::Layer& layer : examples[row]->layers) {
        members[at] = distinct.try_emplace(layer, distinct.size()).first->second;
        padding[at++] = 0;
      }
      for (const auto& [output, repeats] : examples[row]->values) {
        targets[(row * data.outputs.size()) + output] =
            std::log(mean(repeats) + data::log_offset(data.outputs[output].label));
        measured[(row * data.outputs.size()) + output] = 1;
      }
    }
    const auto matrix = [&](const auto& values) { return to_tensor(values, {std::ssize(examples), -1}).to(device); };
    sets.push_back({level, matrix(members), matrix(padding), matrix(targets), matrix(measured)});
  }
  return sets;
}

Tensor LayerObjective::errors(const Set& set, const Tensor& indices) {
  const Tensor members = set.members.index_select(0, indices);
  Tensor predicted;
  if (set.level == data::Level::layer) {
    predicted = network(prepared_.index_select(0, members.flatten()));
  } else {
    // Networks repeat their layers. On the CPU, finding the distinct ones costs no wait for a device.
    auto [layers, places] = members.is_cpu()
                                ? torch::_unique(members, true, true)
                                : std::tuple(members.flatten(), torch::arange(members.numel(), members.options()));
    const Tensor each =
        network(prepared_.index_select(0, layers)).index_select(1, places.flatten()).unflatten(1, members.sizes());
    predicted = (each + set.padding.index_select(0, indices).unsqueeze(2)).logsumexp(2);
  }
  if (set.level == data::Level::network) predicted = predicted + (network_shift_ * has_parts_);
  return predicted - set.targets.index_select(0, indices);
}

Tensor LayerObjective::loss(const Tensor& indices) {
  Tensor sum = torch::zeros({}, prepared_.options());
  for (const Set& set : train_) {
    // The batch counts layers, so there are fewer of longer examples.
    const bool first = &set == train_.data();
    const std::int64_t count =
        std::max<std::int64_t>((first ? 4 : 1) * indices.size(0) / set.members.size(1), first ? 16 : 2);
    const Tensor rows =
        first ? indices.slice(0, 0, count) : torch::randint(set.members.size(0), {count}, indices.options());
    const Tensor error = errors(set, rows);
    const Tensor measured = set.measured.index_select(0, rows);
    const Tensor size = torch::smooth_l1_loss(error, torch::zeros_like(error), at::Reduction::None, 0.02).mean(0);
    sum = sum + (weight_of(set.level, train_.size()) * (size * measured).sum() / measured.sum());
  }
  return sum;
}

std::pair<Tensor, Tensor> LayerObjective::total(const Set& set, Tensor (*function)(const Tensor&)) {
  Tensor sum = torch::zeros_like(has_parts_);
  for (const Tensor& rows :
       torch::arange(set.members.size(0), set.members.options()).split(1 + (8192 / set.members.size(1)))) {
    sum += (function(errors(set, rows).mean(0)) * set.measured.index_select(0, rows)).sum(0);
  }
  return {sum, set.measured.sum(0)};
}

double LayerObjective::validation_loss() {
  double loss = valid_.empty() ? std::nan("") : 0;
  for (const Set& set : valid_) {
    const auto [sum, count] = total(set, [](const Tensor& error) { return error.abs(); });
    loss += weight_of(set.level, valid_.size()) * (sum.sum() / count.sum()).item<double>();
  }
  return loss;
}

}  // namespace archcast::neural
