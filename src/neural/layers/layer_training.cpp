#include "neural/layers/layer_training.hpp"

#include <ranges>
#include <set>

#include "eval/metrics.hpp"
#include "neural/compute.hpp"
#include "neural/layers/layer_model.hpp"
#include "neural/layers/layer_objective.hpp"
#include "neural/layers/network_ratio.hpp"
#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {

using Example = model::LayerExamples::Example;
using Knowledge = LayerCosts::Knowledge;

/// With fewer residuals than this, an interval is an assumption.
constexpr std::size_t fewest_residuals = 10;

/// The 5% and 95% points of log residuals, or `fallback` if there are too few.
gp::ErrorDistribution residual_quantiles(const std::vector<double>& residuals, gp::ErrorDistribution fallback) {
  if (residuals.size() < fewest_residuals) return fallback;
  const gp::Vector values = gp::as_vector(residuals);
  const double deviation = std::max(1e-4, std::sqrt(values.squaredNorm() / values.size()));
  const gp::ErrorDistribution quantiles = gp::calibrate(gp::as_values(values / deviation));
  return {quantiles.low * deviation, quantiles.high * deviation};
}

/// The log residuals of validation layers, or of blocks or networks where no layers were measured, each over its
/// remoteness. The least remote come first.
std::vector<double> validation_residuals(LayerNetwork& network, const model::LayerExamples& data, int output,
                                         const Tensor& anchors) {
  const auto& rows = data.outputs[output].rows;
  const auto finest =
      static_cast<data::Level>(std::ranges::find_if(rows, [](std::size_t count) { return count > 0; }) - rows.begin());
  std::vector<graph::Layer> layers;
  std::vector<const Example*> examples;
  for (const Example& example : data.examples) {
    if (!example.valid || example.level != finest || !example.values.contains(output)) continue;
    examples.push_back(&example);
    layers.insert(layers.end(), example.layers.begin(), example.layers.end());
  }
  if (examples.empty()) return {};
  const auto predicted =
      to_vector(network(network->prepare(LayerShapes(layer_tensor(layers)))).mean(0).select(1, output).exp());
  std::vector<double> remote;
  for (const Tensor& part : layer_tensor(layers).split(4096))
    std::ranges::copy(to_vector(remoteness(LayerShapes(part), anchors)), std::back_inserter(remote));
  std::multimap<double, double> by_remoteness;
  std::size_t next = 0;
  for (const Example* example : examples) {
    double sum = 0;
    double remote_sum = 0;
    for (const std::size_t end = next + example->layers.size(); next < end; ++next) {
      sum += predicted[next];
      remote_sum += predicted[next] * remote[next];
    }
    const double measured = mean(example->values.at(output)) + data::log_offset(data.outputs[output].label);
    by_remoteness.emplace(remote_sum / sum, std::log(measured / sum) / (remote_sum / sum));
  }
  const auto residuals = by_remoteness | std::views::values;
  return {residuals.begin(), residuals.end()};
}

/// New layers may all be near the trained ones, or all far. So with enough residuals, the interval must hold for each
/// third of them by remoteness.
gp::ErrorDistribution unseen_quantiles(const std::vector<double>& residuals) {
  constexpr gp::ErrorDistribution assumed{-1, 1};
  const std::ptrdiff_t parts = residuals.size() >= 180 ? 3 : 1;
  gp::ErrorDistribution widest{0, 0};
  for (std::ptrdiff_t part = 0; part < parts; ++part) {
    const auto edge = [&](std::ptrdiff_t index) { return residuals.begin() + (index * std::ssize(residuals) / parts); };
    widest = gp::wider_of(widest, residual_quantiles({edge(part), edge(part + 1)}, assumed));
  }
  return widest;
}

/// For each output, the anchors of the layers in its training rows. Whole networks count only where no part was
/// measured.
std::vector<Tensor> training_anchors(const model::LayerExamples& data) {
  std::vector<std::set<graph::Layer>> trained(data.outputs.size());
  for (const bool of_networks : {false, true}) {
    const auto of_parts = trained;
    for (const Example& example : data.examples) {
      if (example.valid || (example.level == data::Level::network) != of_networks) continue;
      for (const auto& [output, repeats] : example.values) {
        if (of_parts[output].empty()) trained[output].insert(example.layers.begin(), example.layers.end());
      }
    }
  }
  constexpr std::size_t most_anchors = 2048;
  const std::size_t count =
      std::min(most_anchors, std::ranges::max_element(trained, {}, &std::set<graph::Layer>::size)->size());
  std::vector<Tensor> anchors;
  for (const auto& layers : trained) anchors.push_back(anchors_of({layers.begin(), layers.end()}, count));
  return anchors;
}

Knowledge gather_knowledge(LayerNetwork& network, const model::LayerExamples& data, int output, const Tensor& anchors) {
  Knowledge known{
      .anchors = anchors, .offset = data::log_offset(data.outputs[output].label), .batch = data.outputs[output].batch};
  std::set<graph::Layer> covered;
  std::map<graph::Layer, std::vector<double>> layers;
  std::map<std::pair<int, std::vector<graph::Layer>>, std::vector<double>> blocks;
  for (const Example& example : data.examples) {
    const auto repeats = example.values.find(output);
    if (repeats == example.values.end()) continue;
    const auto pool = [&](std::vector<double>& all) {
      all.insert(all.end(), repeats->second.begin(), repeats->second.end());
    };
    // Element-wise layers that only whole networks hold are left to the graph-level term, if other layers have rows.
    if (example.level != data::Level::network ||
        data.outputs[output].rows_of(data::Level::layer) + data.outputs[output].rows_of(data::Level::block) == 0) {
      covered.insert(example.layers.begin(), example.layers.end());
    }
    if (example.level == data::Level::layer) pool(layers[example.layers.front()]);
    if (example.level != data::Level::block) continue;
    for (const int resolution : std::set{0, example.resolution}) pool(blocks[{resolution, example.layers}]);
  }
  known.covered = {covered.begin(), covered.end()};
  for (const auto& [block, repeats] : blocks) known.blocks[block] = mean(repeats);

  std::vector<double> noise;  // each repeat against the mean of the others
  for (const auto& [layer, repeats] : layers) {
    const double sum = std::reduce(repeats.begin(), repeats.end());
    known.measured.push_back(layer);
    known.values.push_back(std::log(mean(repeats) + known.offset));
    if (repeats.size() < 2) continue;
    for (const double value : repeats)
      noise.push_back(std::log((value + known.offset) / (((sum - value) / (repeats.size() - 1)) + known.offset)));
  }
  known.unseen = unseen_quantiles(validation_residuals(network, data, output, anchors));
  known.seen = residual_quantiles(noise, known.unseen);
  return known;
}

LayerNetwork train_layer_network(const model::LayerExamples& data, const model::LayerTraining& options,
                                 const model::TrainingRun& run) {
  const ComputeScope scope(run.runner);
  const RandomScope random(scope.device());
  LayerObjective objective(data, options.model, scope.device(), run.seed);
  Trainer(objective, options.loop, run).train(model::layers_stage);
  objective.network->to(torch::kCPU);
  return objective.network;
}

}  // namespace

io::TensorMap train_layer_tensors(const space::Space& space, const model::LayerExamples& data,
                                  const model::LayerTraining& options, const model::TrainingRun& run) {
  LayerNetwork network = train_layer_network(data, options, run);

  const ComputeScope scope(at_full_precision(run.runner));
  const torch::NoGradGuard no_grad;
  const std::vector<Tensor> anchors = training_anchors(data);
  std::vector<Knowledge> knowledge;
  for (int output = 0; output < data.outputs.size(); ++output)
    knowledge.push_back(gather_knowledge(network, data, output, anchors[output]));
  LayerCosts costs(network, knowledge, space);

  io::TensorMap tensors = store_module(costs);
  for (int output = 0; output < data.outputs.size(); ++output) {
    if (data.outputs[output].label == data::latency_label)
      io::add_tensors(tensors, NetworkTotal::prefix(output), fit_ratio(costs, space, data, output, run).save());
  }
  return tensors;
}

}  // namespace archcast::neural
