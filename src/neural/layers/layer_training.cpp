#include "neural/layers/layer_training.hpp"

#include <set>

#include "eval/metrics.hpp"
#include "gp/fitting.hpp"
#include "neural/compute.hpp"
#include "neural/layers/layer_model.hpp"
#include "neural/layers/layer_objective.hpp"
#include "neural/nodes.hpp"
#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {

using Example = model::LayerExamples::Example;
using Knowledge = LayerCosts::Knowledge;

/// With fewer residuals than this, an interval is an assumption.
constexpr std::size_t fewest_residuals = 10;

/// The 5% and 95% points of log residuals, or `fallback` if there are too few.
gp::IntervalQuantiles residual_quantiles(const std::vector<double>& residuals, gp::IntervalQuantiles fallback) {
  if (residuals.size() < fewest_residuals) return fallback;
  const gp::Vector values = gp::as_vector(residuals);
  const double deviation = std::max(1e-4, std::sqrt(values.squaredNorm() / values.size()));
  const gp::IntervalQuantiles quantiles = gp::calibrate(gp::as_values(values / deviation));
  return {quantiles.low * deviation, quantiles.high * deviation};
}

/// The log residuals of validation layers, or of blocks or networks where no layers were measured, each over its
/// remoteness.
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
  std::vector<double> residuals;
  std::size_t next = 0;
  for (const Example* example : examples) {
    double sum = 0;
    double remote_sum = 0;
    for (const std::size_t end = next + example->layers.size(); next < end; ++next) {
      sum += predicted[next];
      remote_sum += predicted[next] * remote[next];
    }
    const double measured = mean(example->values.at(output)) + data::log_offset(data.outputs[output].label);
    residuals.push_back(std::log(measured / sum) / (remote_sum / sum));
  }
  return residuals;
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
  known.unseen = residual_quantiles(validation_residuals(network, data, output, anchors), {-1, 1});
  known.seen = residual_quantiles(noise, known.unseen);
  return known;
}

/// The summed terms of one output's whole networks, and each one's latency over the sum of its layers'.
struct NetworkRatios {
  std::vector<Tensor> terms;
  std::vector<double> ratios;

  gp::Samples samples(const gp::Warp& warp) const {
    if (terms.empty()) return {};
    const Tensor features = NetworkTotal::features(torch::stack(terms)).to(torch::kFloat32).contiguous();
    return {Eigen::Map<const gp::FeatureMatrix>(features.const_data_ptr<float>(), features.size(0), features.size(1)),
            gp::as_vector(warp.to_learned_scale(ratios))};
  }
};

NetworkRatios network_ratios(LayerCosts& costs, const space::Space& space, const model::LayerExamples& data, int output,
                             bool valid) {
  NetworkRatios result;
  std::vector<double> latencies;
  std::vector<space::Architecture> architectures;
  Indices of_architectures;
  for (const Example& example : data.examples) {
    if (example.level != data::Level::network || example.valid != valid || !example.values.contains(output)) continue;
    latencies.push_back(mean(example.values.at(output)));
    if (example.architecture) {
      architectures.push_back(*example.architecture);
      of_architectures.push_back(result.terms.size());
    }
    result.terms.push_back(
        example.architecture
            ? Tensor()
            : costs.terms(layer_tensor(example.layers), torch::tensor({output}, torch::kInt64)).sum(0));
  }

  // Architectures go through the cost table, which also knows the blocks that were measured.
  if (!architectures.empty()) {
    const GraphBatch graphs = GraphBatch::of(space, architectures);
    const Tensor terms = architecture_terms(costs, graphs.nodes, resolutions_of(space, graphs.numbers), output);
    for (std::int64_t at = 0; at < terms.size(0); ++at) result.terms[of_architectures[at]] = terms[at];
  }
  for (std::size_t at = 0; at < latencies.size(); ++at)
    result.ratios.push_back(latencies[at] / std::max(1e-9, result.terms[at][term::time].item<double>()));
  return result;
}

/// Fits latency over the sum of the layers.
gp::LabelModel fit_ratio(LayerCosts& costs, const space::Space& space, const model::LayerExamples& data, int output,
                         const model::TrainingRun& run) {
  const NetworkRatios train = network_ratios(costs, space, data, output, false);
  const NetworkRatios valid = network_ratios(costs, space, data, output, true);
  std::vector<double> all = train.ratios;
  all.insert(all.end(), valid.ratios.begin(), valid.ratios.end());

  constexpr std::size_t fewest_networks = 5;
  if (train.ratios.size() < fewest_networks) {
    // Nothing tells the error of a plain sum. Blocks hold their own overheads, and single layers do not.
    const double assumed_error =
        data.outputs[output].rows_of(data::Level::block) > 0 ? 0.03 : (all.empty() ? 0.25 : 0.12);
    const double ratio = all.empty() ? 1 : quantile(all, 0.5);
    return {{.logarithm = true}, {}, gp::GaussianProcess::line(0, 0, std::log(ratio), assumed_error)};
  }
  gp::Warp warp = gp::Warp::fit({}, data::Transform::linear, train.ratios);
  warp.least = std::ranges::min(all) / 2;
  warp.most = std::ranges::max(all) * 3;
  constexpr int inducing_points = 128;
  return gp::fit_process(NetworkTotal::blocks(), warp, train.samples(warp), valid.samples(warp), inducing_points,
                         mix_seed(run.seed, output), run.runner)
      .model;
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
