#include "train/layer_training.hpp"

#include <set>

#include "nn/layer_model.hpp"
#include "nn/nodes.hpp"
#include "stats/metrics.hpp"
#include "train/head_fit.hpp"
#include "train/layer_objective.hpp"

namespace archcast {
namespace {

using Example = ProfileExamples::Example;
using Knowledge = LayerModelImpl::Knowledge;

/// With fewer residuals than this, an interval is an assumption.
constexpr std::size_t fewest_residuals = 10;

/// The 5% and 95% points of log residuals, or `fallback` if there are too few.
Spread spread_of(const std::vector<double>& residuals, Spread fallback) {
  if (residuals.size() < fewest_residuals) return fallback;
  const Tensor values = to_tensor(residuals);
  const double deviation = std::max(1e-4, values.square().mean().sqrt().item<double>());
  const Spread spread = calibrate({torch::zeros_like(values), torch::full_like(values, deviation)}, values);
  return {spread.low * deviation, spread.high * deviation};
}

/// Of validation layers, or of blocks or networks where no layers were measured.
std::vector<double> validation_residuals(LayerNetwork& network, const ProfileExamples& data, int output) {
  const auto& rows = data.outputs[output].rows;
  const auto finest =
      static_cast<Level>(std::ranges::find_if(rows, [](std::size_t count) { return count > 0; }) - rows.begin());
  std::vector<Layer> layers;
  std::vector<const Example*> examples;
  for (const Example& example : data.examples) {
    if (!example.valid || example.level != finest || !example.values.contains(output)) continue;
    examples.push_back(&example);
    layers.insert(layers.end(), example.layers.begin(), example.layers.end());
  }
  if (examples.empty()) return {};
  const auto predicted =
      to_vector(network(network->prepare(LayerShapes(layer_tensor(layers)))).mean(0).select(1, output).exp());
  std::vector<double> residuals;
  auto next = predicted.begin();
  for (const Example* example : examples) {
    const auto first = std::exchange(next, next + std::ssize(example->layers));
    residuals.push_back(std::log((mean(example->values.at(output)) + label_offset(data.outputs[output].label)) /
                                 std::reduce(first, next)));
  }
  return residuals;
}

Knowledge gather_knowledge(LayerNetwork& network, const ProfileExamples& data, int output) {
  Knowledge known{.offset = label_offset(data.outputs[output].label), .batch = data.outputs[output].batch};
  std::set<Layer> covered;
  std::map<Layer, std::vector<double>> layers;
  std::map<std::pair<int, std::vector<Layer>>, std::vector<double>> blocks;
  for (const Example& example : data.examples) {
    const auto repeats = example.values.find(output);
    if (repeats == example.values.end()) continue;
    const auto pool = [&](std::vector<double>& all) {
      all.insert(all.end(), repeats->second.begin(), repeats->second.end());
    };
    // Element-wise layers that only whole networks hold are left to the graph-level term, if other layers have rows.
    if (example.level != Level::network || data.outputs[output].rows[0] + data.outputs[output].rows[1] == 0) {
      covered.insert(example.layers.begin(), example.layers.end());
    }
    if (example.level == Level::layer) pool(layers[example.layers.front()]);
    if (example.level != Level::block) continue;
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
  known.unseen = spread_of(validation_residuals(network, data, output), {-1, 1});
  known.seen = spread_of(noise, known.unseen);
  return known;
}

Tensor network_terms(LayerModel& model, const Space& space, const Example& example, int output,
                     std::map<int, Tensor>& menus) {
  const Tensor index = torch::tensor({output}, torch::kInt64);
  if (!example.architecture) return model->terms(layer_tensor(example.layers), index).sum(0);
  Tensor& menu = menus[example.architecture->resolution];
  if (!menu.defined()) menu = model->menu(torch::full({1}, example.architecture->resolution, torch::kFloat64), index);
  return torch::constant_pad_nd(node_tensor(space, {&*example.architecture, 1}).flatten(), {0, 1}, 1)
      .to(torch::kFloat64)
      .matmul(menu);
}

/// Fits latency over the sum of the layers.
HeadPtr fit_ratio(LayerModel& model, const Space& space, const ProfileExamples& data, int output, std::uint64_t seed) {
  std::array<Tensors, 2> terms;  // of training and of validation networks
  std::array<std::vector<double>, 2> ratios;
  std::map<int, Tensor> menus;
  for (const Example& example : data.examples) {
    if (example.level != Level::network || !example.values.contains(output)) continue;
    const int part = example.valid ? 1 : 0;
    const Tensor& sums = terms[part].emplace_back(network_terms(model, space, example, output, menus));
    ratios[part].push_back(mean(example.values.at(output)) / std::max(1e-9, sums[term::time].item<double>()));
  }
  std::vector<double> all = ratios[0];
  all.insert(all.end(), ratios[1].begin(), ratios[1].end());
  if (ratios[0].size() < 5) {
    // Nothing tells the error of a plain sum. Blocks hold their own overheads, and single layers do not.
    const double assumed = data.outputs[output].rows[1] > 0 ? 0.03 : (all.empty() ? 0.25 : 0.12);
    const double ratio = all.empty() ? 1 : quantile(all, 0.5);
    return std::make_shared<PlainHead>(Warp{.logarithm = true, .from = {0, 1}, .to = {0, 1}}, Spread{},
                                       PlainHead::Line{0, 0, std::log(ratio), assumed});
  }
  Warp warp = Warp::fit({}, Transform::linear, ratios[0]);
  warp.least = std::ranges::min(all) / 2;
  warp.most = std::ranges::max(all) * 3;
  const auto rows = [&](int part) -> HeadRows {
    std::ranges::transform(ratios[part], ratios[part].begin(), warp);
    const Tensor sums =
        terms[part].empty() ? torch::empty({0, term::size}, torch::kFloat64) : torch::stack(terms[part]);
    return {NetworkTotal::describe(sums), to_tensor(ratios[part], {sums.size(0)})};
  };
  return fit_bayesian_head(NetworkTotal::blocks(), warp, rows(0), rows(1), 128, seed).head;
}

}  // namespace

void add_layer_model(PredictorParts& parts, const ProfileExamples& data, const LayerTraining& options,
                     const RunFolder& folder, torch::Device device, std::uint64_t seed) {
  LayerObjective objective(data, options.model, device, seed);
  Trainer(objective, options.loop, seed).run(folder, "layers");
  objective.network->to(torch::kCPU);

  const torch::NoGradGuard no_grad;
  const SpacePtr space = make_space(parts.info.space);
  std::vector<Knowledge> knowledge;
  knowledge.reserve(data.outputs.size());
  for (int output = 0; output < data.outputs.size(); ++output)
    knowledge.push_back(gather_knowledge(objective.network, data, output));
  LayerModel model(objective.network, knowledge, *space);

  std::vector<std::shared_ptr<NetworkTotal>> totals(data.outputs.size());
  PredictorInfo& info = parts.info;
  for (int output = 0; output < data.outputs.size(); ++output) {
    const LayerOutput& about = data.outputs[output];
    if (about.label != "latency_ms") continue;
    const Spread& spread = knowledge[output].unseen;
    totals[output] = std::make_shared<NetworkTotal>(fit_ratio(model, *space, data, output, mix_seed(seed, output)),
                                                    (spread.high - spread.low) / 2);
    if (!model->has_menu()) continue;
    if (info.heads_of(about.label).empty()) info.labels.push_back(default_label(about.label));
    info.heads.push_back({.label = about.label,
                          .context = about.context,
                          .rows = about.rows[2],
                          .transform = Transform::log,
                          .layer_output = output});
  }
  info.layer_outputs = data.outputs;
  parts.layers = trace_layer_model(model, totals);
}

}  // namespace archcast
