#include "train/predictor_training.hpp"

#include "core/log.hpp"
#include "nn/export.hpp"
#include "nn/nodes.hpp"
#include "stats/ridge.hpp"
#include "train/head_fit.hpp"
#include "train/layer_training.hpp"
#include "train/predictor_objective.hpp"

namespace archcast {
namespace {

std::vector<double> warped(const Warp& warp, std::vector<double> values) {
  std::ranges::transform(values, values.begin(), warp);
  return values;
}

/// `auto` takes ranks if a ridge model then gives the labels a clearly higher likelihood. That happens when a long tail
/// of failed networks would otherwise drown the differences between good ones.
Warp choose_warp(const LabelSpec& label, const Space& space, const Examples::Set& set, const Examples::Labels& labels) {
  if (label.transform != Transform::automatic) return Warp::fit(label, label.transform, labels.values);
  std::vector<Architecture> architectures;
  std::vector<double> values;
  for (std::size_t at = 0; at < labels.values.size(); at += 1 + (labels.values.size() / 2000)) {
    architectures.push_back(set.architectures[labels.examples[at]]);
    values.push_back(labels.values[at]);
  }
  const auto inputs =
      to_vector(Structure(space, true)(node_tensor(space, architectures), resolution_tensor(architectures)));
  const auto log_likelihood = [&](const Warp& warp) {
    double sum = -0.5 * values.size() * std::log(Ridge(inputs, warped(warp, values)).error());
    for (const double value : values) sum += std::log(warp.slope(value));
    return sum / values.size();
  };
  const Warp linear = Warp::fit(label, Transform::linear, labels.values);
  const Warp rank = Warp::fit(label, Transform::rank, labels.values);
  // Ranks cannot extrapolate past the best label, so a small gain is not worth it.
  return log_likelihood(rank) > log_likelihood(linear) + 0.3 + (2.0 * rank.from.size() / values.size()) ? rank : linear;
}

HeadRows head_rows(const Tensor& features, const Examples::Labels& labels, const Warp& warp) {
  const std::array shape{std::ssize(labels.values)};
  return {features.index_select(0, to_tensor(labels.examples, shape).to(features.device())),
          to_tensor(warped(warp, labels.values), shape).to(features.device())};
}

PredictorParts train_graph(const Examples& examples, const std::optional<ClassFeatures>& features,
                           const PredictorTraining& options, const RunFolder& folder, const ComputeOptions& compute,
                           std::uint64_t seed) {
  PredictorInfo info = examples.info;
  info.noise = options.objective.noise;
  info.model = options.model;
  info.modules = module_version;
  const SpacePtr space = make_space(info.space);
  std::vector<Warp> warps;
  for (std::size_t head = 0; head < info.heads.size(); ++head) {
    const LabelSpec& label = *std::ranges::find(info.labels, info.heads[head].label, &LabelSpec::name);
    const Warp& warp = warps.emplace_back(choose_warp(label, *space, examples.train, examples.train.heads[head]));
    info.heads[head].transform =
        warp.logarithm ? Transform::log : (warp.from.size() > 2 ? Transform::rank : Transform::linear);
  }

  PredictorObjective objective(examples, features, warps, options.model, options.objective, prepare_device(compute),
                               seed);
  Trainer(objective, options.loop, seed).run(folder, "predictor");

  prepare_device({compute.device, compute.threads});  // heads are fitted to the features that the export will give
  const auto described = objective.describe();
  std::vector<HeadPtr> heads;
  Progress progress("fitting heads", warps.size());
  for (std::size_t head = 0; head < warps.size(); ++head) {
    const FeatureBlocks blocks = objective.network()->blocks_of(head);
    const HeadRows train = head_rows(described.train, examples.train.heads[head], warps[head]);
    const HeadRows valid = head_rows(described.valid, examples.valid.heads[head], warps[head]);
    const FittedHead fitted =
        options.model.head == HeadKind::plain
            ? fit_plain_head(blocks.back().first, warps[head], train, valid)
            : fit_bayesian_head(blocks, warps[head], train, valid, options.model.inducing, mix_seed(seed, head));
    heads.push_back(fitted.head);
    info.heads[head].trust = fitted.trust;
    progress.advance();
  }
  return trace_predictor(std::move(info), objective.network(), heads, described.class_codes);
}

}  // namespace

void train_predictor(const TrainingData& data, const PredictorTraining& graph, const LayerTraining& layers,
                     const RunFolder& folder, const ComputeOptions& compute, std::uint64_t seed) {
  const torch::Device device = prepare_device(compute);
  PredictorParts parts{{.space = data.space, .resolution = data.resolution}};
  if (data.examples) parts = train_graph(*data.examples, data.features, graph, folder, compute, seed);
  if (data.profile) add_layer_model(parts, *data.profile, layers, folder, device, seed);
  save_predictor(parts, folder.exported("predictor"));
}

}  // namespace archcast
