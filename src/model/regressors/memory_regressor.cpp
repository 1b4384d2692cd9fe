#include "model/regressors/memory_regressor.hpp"

#include <cmath>
#include "gp/rate_fitting.hpp"
#include "model/operators/traits.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

namespace {

// The order of these enums is part of the model file.
enum MemoryGroup : std::uint8_t { memory_level_group, amount_group, detail_group };
enum MemoryAmount : std::uint8_t {
  of_session,
  of_operators,
  of_product_weights,
  of_other_weights,
  of_largest_weights,
  of_peak_activations,
  of_interface
};

std::vector<double> memory_deviations() { return {0.1, 0.7, 0.3}; }

gp::RateKey memory_key(MemoryGroup group, MemoryAmount amount, int detail = 0) {
  return (((gp::RateKey{group} << 16U) + amount) << 16U) + detail;
}

std::vector<gp::RateTerm> memory_terms(const graph::Graph& network) {
  const std::vector<OperatorTraits> operators = describe_operators(network);
  std::map<int, double> product_weights;  // By kind and precision. A runtime keeps these in a layout of its own.
  double in_products = 0;
  double largest = 0;
  std::vector<bool> counted(network.tensors.size());
  for (std::size_t at = 0; at < operators.size(); ++at) {
    for (const int id : network.operators[at].inputs) {
      if (id == graph::Tensor::none || !network.tensors[id].constant) continue;
      largest = std::max(largest, network.tensors[id].bytes());
      if (graph::family_of(operators[at].kind) != graph::Family::product || counted[id]) continue;
      counted[id] = true;
      product_weights[(2 * static_cast<int>(operators[at].precision)) +
                      (operators[at].kind <= graph::Kind::transposed_conv ? 1 : 0)] += network.tensors[id].bytes();
      in_products += network.tensors[id].bytes();
    }
  }
  double interface = 0;
  for (const auto* ids : {&network.inputs, &network.outputs}) {
    for (const int id : *ids) interface += network.tensors[id].bytes();
  }
  const double activations = network.peak_memory_bytes();

  std::vector<gp::RateTerm> terms;
  const auto add = [&](MemoryAmount amount, double bytes, int detail = 0) {
    if (bytes <= 0) return;
    gp::RateTerm& term = terms.emplace_back(
        std::log(bytes),
        std::vector<gp::RateFeature>{
            {gp::level_key, 1}, {memory_key(amount_group, amount), 1}, {memory_key(detail_group, amount, detail), 1}});
    // Loading needs memory that running then uses again, so each factor depends on which of the two needs more.
    if (amount > of_operators)
      term.features.push_back({memory_key(detail_group, amount, 256),
                               std::tanh(std::log((1 + activations) / (1 + network.weight_bytes)) / 2)});
  };
  constexpr double usual_session_bytes = 1e7;
  constexpr double usual_operator_bytes = 1e4;
  add(of_session, usual_session_bytes);
  add(of_operators, usual_operator_bytes * static_cast<double>(operators.size()));
  for (const auto& [detail, bytes] : product_weights) add(of_product_weights, bytes, detail);
  add(of_other_weights, network.weight_bytes - in_products);
  add(of_largest_weights, largest / 2);
  add(of_peak_activations, activations);
  add(of_interface, interface / 2);
  return terms;
}

}  // namespace

data::Estimates MemoryRegressor::predict(Batch& batch) const {
  data::Estimates estimates;
  for (const space::Architecture& architecture : batch.architectures()) {
    const graph::GraphPtr network = batch.space().graph_of(architecture);
    const auto [mean, deviation] = factors_.predict(memory_terms(*network));
    const data::Estimate estimate{std::exp(mean), std::exp(mean - (reach_ * deviation)),
                                  std::exp(mean + (reach_ * deviation))};
    estimates.push_back(network->deciding_inputs.empty() ? estimate : data::without_interval(estimate));
  }
  return estimates;
}

std::string MemoryRegressor::explain_outside(Batch& batch) const {
  return batch.space().graph_of(batch.architectures().front())->ask_for_values();
}

Json MemoryRegressor::save(const RegressorWriter& writer) const {
  io::add_tensors(writer.tensors, writer.prefix, factors_.save());
  return {{"kind", kind}, {"transform", "log"}, {"reach", reach_}};
}

RegressorPtr MemoryRegressor::load(const Json& settings, RegressorReader& reader) {
  if (reader.space->has_points()) fail("its model of memory does not fit its space");
  return std::make_shared<MemoryRegressor>(
      gp::RateModel::load(io::tensors_below(reader.tensors, reader.prefix), memory_deviations().size()),
      settings.at("reach"));
}

std::vector<Output> fit_memory_models(const data::Dataset& dataset, const Runner& runner) {
  std::vector<Output> outputs;
  const auto label = dataset.find_label(data::memory_label);
  if (!label) return outputs;
  for (const auto& [hardware, observations] : dataset.observations(*label, dataset.split.learned())) {
    constexpr int folds = 5;
    if (observations.size() < 3) continue;
    std::vector<gp::RateSample> samples;
    for (const data::Observation& observation : observations)
      samples.push_back({.terms = memory_terms(*dataset.subjects[observation.row].architecture.graph),
                         .log_time = std::log(observation.value),
                         .fold = static_cast<int>(samples.size() % folds)});
    gp::RateFit fit = gp::fit_rates(samples, {memory_deviations()}, true, runner);
    std::vector<double> residuals;
    for (std::size_t at = 0; at < samples.size(); ++at)
      residuals.push_back((samples[at].log_time - fit.left_out[at].mean) / fit.left_out[at].deviation);
    const gp::ErrorDistribution errors = gp::calibrate(residuals);
    outputs.push_back(
        {.label = data::memory_label,
         .context = hardware,
         .rows = samples.size(),
         .regressor = std::make_shared<MemoryRegressor>(std::move(fit.model), (errors.high - errors.low) / 2),
         .support = std::make_shared<Support>(Support{.logarithmic = true}),
         .conditions = dataset.subjects[observations.front().row].context.conditions});
  }
  return outputs;
}

}  // namespace archcast::model
