#include "neural/layers/network_ratio.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "gp/fitting.hpp"
#include "neural/layers/layer_model.hpp"
#include "neural/nodes.hpp"

namespace archcast::neural {
namespace {

constexpr int ratio_inducing_points = 128;

/// The summed terms of one output's whole networks, and each one's latency over the sum of its layers'.
struct NetworkRatios {
  std::vector<Tensor> terms;
  std::vector<double> ratios;
  Strings families;

  void add(const NetworkRatios& from, std::size_t at) {
    terms.push_back(from.terms[at]);
    ratios.push_back(from.ratios[at]);
    families.push_back(from.families[at]);
  }

  gp::Samples samples() const {
    if (terms.empty()) return {};
    const Tensor features = NetworkTotal::features(torch::stack(terms)).to(torch::kFloat32).contiguous();
    return {Eigen::Map<const gp::FeatureMatrix>(features.const_data_ptr<float>(), features.size(0), features.size(1)),
            gp::as_vector(ratios)};
  }
};

NetworkRatios network_ratios(LayerCosts& costs, const space::Space& space, const model::LayerExamples& data, int output,
                             bool valid) {
  NetworkRatios result;
  std::vector<double> latencies;
  std::vector<space::Architecture> architectures;
  Indices of_architectures;
  for (const model::LayerExamples::Example& example : data.examples) {
    if (example.level != data::Level::network || example.valid != valid || !example.values.contains(output)) continue;
    latencies.push_back(mean(example.values.at(output)));
    result.families.push_back(example.family);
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
    const Tensor terms = architecture_terms(costs, space, architectures, output);
    for (std::int64_t at = 0; at < terms.size(0); ++at) result.terms[of_architectures[at]] = terms[at];
  }
  for (std::size_t at = 0; at < latencies.size(); ++at)
    result.ratios.push_back(latencies[at] / std::max(1e-9, result.terms[at][term::time].item<double>()));
  return result;
}

/// Validation networks have their relatives among the training ones, and a new network may have none. So this
/// calibrates on five folds of whole families. Nothing if there are too few families for that.
std::optional<gp::ErrorDistribution> calibrate_across_families(const NetworkRatios& all, const gp::Warp& warp,
                                                               std::uint64_t seed, const Runner& runner) {
  constexpr std::size_t folds = 5;
  std::map<std::string, std::size_t> fold_of;
  for (const std::string& family : all.families) fold_of.try_emplace(family, fold_of.size() % folds);
  if (fold_of.size() < 2 * folds) return std::nullopt;

  std::vector<double> residuals;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    NetworkRatios learned;
    NetworkRatios held_out;
    for (std::size_t at = 0; at < all.ratios.size(); ++at)
      (fold_of[all.families[at]] == fold ? held_out : learned).add(all, at);
    const gp::LabelFitOptions options{
        .inducing_points = ratio_inducing_points, .calibrate = false, .warp = warp, .seed = seed};
    const gp::LabelModel model = gp::fit_label(NetworkTotal::blocks(), {}, learned.samples(), options, runner).model;
    std::ranges::copy(gp::standardised_residuals(model.predict_learned(held_out.samples().features),
                                                 gp::as_vector(warp.to_learned_scale(held_out.ratios))),
                      std::back_inserter(residuals));
  }
  return gp::calibrate(residuals);
}

}  // namespace

gp::LabelModel fit_ratio(LayerCosts& costs, const space::Space& space, const model::LayerExamples& data, int output,
                         const model::TrainingRun& run) {
  const NetworkRatios train = network_ratios(costs, space, data, output, false);
  const NetworkRatios valid = network_ratios(costs, space, data, output, true);
  NetworkRatios both = train;
  for (std::size_t at = 0; at < valid.ratios.size(); ++at) both.add(valid, at);
  const std::vector<double>& all = both.ratios;

  constexpr std::size_t fewest_networks = 5;
  if (train.ratios.size() < fewest_networks) {
    // Nothing tells the error of a plain sum. Blocks hold their own overheads, and single layers do not.
    const double assumed_error =
        data.outputs[output].rows_of(data::Level::block) > 0 ? 0.03 : (all.empty() ? 0.25 : 0.12);
    const double ratio = all.empty() ? 1 : quantile(all, 0.5);
    return {{.logarithm = true}, {}, gp::GaussianProcess::line(0, 0, std::log(ratio), assumed_error)};
  }
  gp::Warp warp = gp::Warp::standardising({}, train.ratios);
  warp.least = std::ranges::min(all) / 2;
  warp.most = std::ranges::max(all) * 3;
  const std::uint64_t seed = mix_seed(run.seed, output);
  gp::LabelModel model =
      gp::fit_label(NetworkTotal::blocks(), {}, both.samples(),
                    {.inducing_points = ratio_inducing_points, .warp = warp, .seed = seed}, run.runner)
          .model;
  if (const auto across = calibrate_across_families(both, warp, seed, run.runner))
    model.quantiles = gp::wider_of(model.quantiles, *across);
  return model;
}

}  // namespace archcast::neural
