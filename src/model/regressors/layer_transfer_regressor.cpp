#include "model/regressors/layer_transfer_regressor.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

namespace archcast::model {
namespace {

/// The groups of the rate model's weights. Stored models rely on their order.
enum FactorGroup : std::uint8_t {
  speed_factor,
  kind_factor,
  size_factor,
  kind_size_factor,
  source_factor,
  network_factor,
  factor_groups
};

gp::RateKey factor_key(FactorGroup group, std::size_t index) {
  return static_cast<gp::RateKey>((std::uint64_t{group} << 32U) | index);
}

/// The operator, with depthwise and pointwise convolutions as kinds of their own.
std::size_t layer_kind(const graph::Layer& layer) {
  if (layer.depthwise()) return graph::op_names.size();
  if (layer.op == graph::Op::conv2d && layer.kernel == 1) return graph::op_names.size() + 1;
  return static_cast<std::size_t>(layer.op);
}

/// `log_times` are the layer's on each source, less the source's centre.
std::vector<gp::RateFeature> layer_factors(const graph::Layer& layer, const gp::Vector& log_times) {
  const double traffic = layer.inputs() + layer.outputs() + layer.weights();
  // Each is near 0 for a usual layer, and about 1 for one of the largest.
  const std::array sizes{log_times[0] / 2, (std::log(traffic) - 12) / 2, (std::log1p(layer.macs() / traffic) - 2) / 2,
                         (std::log(layer.out_c) - 5) / 2, std::log(layer.kernel)};
  const std::size_t kind = layer_kind(layer);
  std::vector<gp::RateFeature> features{{gp::level_key, 1}, {factor_key(kind_factor, kind), 1}};
  for (std::size_t at = 0; at < sizes.size(); ++at) {
    features.push_back({factor_key(size_factor, at), sizes[at]});
    features.push_back({factor_key(kind_size_factor, (kind * sizes.size()) + at), sizes[at]});
  }
  for (Eigen::Index source = 1; source < log_times.size(); ++source)
    features.push_back({factor_key(source_factor, source), log_times[source] - log_times[0]});
  return features;
}

}  // namespace

std::vector<double> LayerTransferRegressor::prior_deviations() {
  std::vector<double> deviations(factor_groups);
  deviations[speed_factor] = 2;
  deviations[kind_factor] = deviations[source_factor] = 0.25;
  deviations[size_factor] = deviations[network_factor] = 0.15;
  deviations[kind_size_factor] = 0.08;
  return deviations;
}

LayerTransferRegressor::Rows LayerTransferRegressor::describe(const Sources& sources, Batch& layers) {
  std::map<graph::Layer, std::size_t> position_of;
  std::vector<data::Measurement> distinct;
  for (const data::Measurement& row : layers.layer_lists()) {
    for (const graph::Layer& layer : row.layers) {
      if (position_of.try_emplace(layer, distinct.size()).second) distinct.push_back({.layers = {layer}});
    }
  }
  Batch alone = layers.with(distinct);
  gp::Matrix log_times(sources.regressors.size(), distinct.size());
  for (std::size_t source = 0; source < sources.regressors.size(); ++source) {
    const data::Estimates estimates = sources.regressors[source]->predict(alone);
    for (std::size_t at = 0; at < distinct.size(); ++at)
      log_times(source, at) = std::log(estimates[at].value) - sources.centres[source];
  }

  Rows rows{.of_first = sources.regressors.front()->predict(layers)};
  for (const data::Measurement& row : layers.layer_lists()) {
    const data::Estimate& whole = rows.of_first[rows.terms.size()];
    const bool is_network = row.level == data::Level::network;
    std::vector<gp::RateTerm>& terms = rows.terms.emplace_back();
    for (const graph::Layer& layer : row.layers) {
      const gp::Vector own = log_times.col(position_of.at(layer));
      terms.push_back({own[0] + sources.centres[0], layer_factors(layer, own)});
      if (!is_network) continue;
      // A network relates to the sum of its layers about as it does on the source.
      terms.back().log_amount += std::log(whole.value / whole.layer_sum);
      terms.back().features.push_back({factor_key(network_factor, 0), 1});
    }
  }
  return rows;
}

data::Estimate LayerTransferRegressor::to_estimate(gp::LogTime predicted, const data::Estimate& of_first,
                                                   data::Level level) const {
  // The rows show the error only at the levels that they were timed at. Elsewhere the source's own is added.
  const double unshown = measured_levels_[static_cast<int>(level)] ? 0 : std::log(of_first.high / of_first.low) / 2;
  const auto reach = [&](double quantile) { return std::hypot(quantile * predicted.deviation, unshown); };
  return {std::exp(predicted.mean), std::exp(predicted.mean - reach(quantiles_.low)),
          std::exp(predicted.mean + reach(quantiles_.high)), of_first.outside};
}

data::Estimates LayerTransferRegressor::predict_lists(Batch& layers) const {
  Rows rows = describe(sources_, layers);
  data::Estimates estimates;
  for (const data::Measurement& row : layers.layer_lists()) {
    const data::Estimate& of_first = rows.of_first[estimates.size()];
    std::vector<gp::RateTerm>& terms = rows.terms[estimates.size()];
    estimates.push_back(to_estimate(rates_.predict(terms), of_first, row.level));
    if (row.level != data::Level::network) continue;
    for (gp::RateTerm& term : terms) {
      term.features.pop_back();
      estimates.back().layer_sum += rates_.time_of(term) * of_first.layer_sum / of_first.value;
    }
  }
  return estimates;
}

data::Estimates LayerTransferRegressor::predict(Batch& batch) const {
  if (batch.input() == Input::layers) return predict_lists(batch);
  constexpr std::size_t at_once = 256;  // Each network has a term for every layer.
  data::Estimates estimates;
  for (auto left = batch.architectures(); !left.empty(); left = left.subspan(std::min(at_once, left.size()))) {
    std::vector<data::Measurement> networks;
    for (const space::Architecture& architecture : left.first(std::min(at_once, left.size())))
      networks.push_back({.level = data::Level::network,
                          .layers = graph::deployed_layers(batch.space().build_graph(architecture), 1)});
    Batch layers = batch.with(networks);
    std::ranges::copy(predict_lists(layers), std::back_inserter(estimates));
  }
  return estimates;
}

Json LayerTransferRegressor::save(const RegressorWriter& writer) const {
  // An output that takes no architectures has no prefix of its own.
  const std::string prefix = fmt::format("rates{}.", writer.earlier.size());
  io::add_tensors(writer.tensors, prefix, rates_.save());
  return {{"kind", kind},
          {"transform", "log"},
          {"prefix", prefix},
          {"sources", writer.positions_of(sources_.regressors)},
          {"centres", sources_.centres},
          {"low", quantiles_.low},
          {"high", quantiles_.high},
          {"measured_levels", measured_levels_}};
}

RegressorPtr LayerTransferRegressor::load(const Json& settings, RegressorReader& reader) {
  Sources sources{reader.earlier_at(settings.at("sources")), settings.at("centres")};
  const auto takes_layers = [](const RegressorPtr& source) { return source->takes(Input::layers); };
  if (sources.centres.size() != sources.regressors.size() || !std::ranges::all_of(sources.regressors, takes_layers) ||
      settings.at("measured_levels").size() != data::levels.size())
    fail("the parts of a transfer of layers do not fit each other");
  return std::make_shared<LayerTransferRegressor>(
      std::move(sources), gp::RateModel::load(io::tensors_below(reader.tensors, settings.at("prefix")), factor_groups),
      gp::ErrorDistribution{settings.at("low"), settings.at("high")}, settings.at("measured_levels"));
}

}  // namespace archcast::model
