#include "model/regressors/operator_regressor.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "graph/builder.hpp"

namespace archcast::model {

void SeenOperators::add(const OperatorTraits& traits) {
  largest[class_of(traits)] = std::max(largest[class_of(traits)], size_of(traits));
}

OperatorTraits OperatorRegressor::as_learned(OperatorTraits traits) const {
  if (!parts_.knows_networks) traits.network_weight_bytes = 0;
  return traits;
}

double OperatorRegressor::time_of(const OperatorTraits& traits, TimedAs timed_as) const {
  double time = 0;
  for (const gp::RateTerm& term : terms_of(traits, timed_as, parts_.edges)) time += parts_.rates.time_of(term);
  return time;
}

data::Estimates OperatorRegressor::predict_each(const std::vector<OperatorTraits>& operators,
                                                bool first_pays_call) const {
  data::Estimates estimates;
  for (const OperatorTraits& traits : operators) {
    std::vector<gp::RateTerm> terms = terms_of(as_learned(traits), TimedAs::network, parts_.edges);
    if (first_pays_call && estimates.empty()) terms.push_back(call_term());
    estimates.push_back(to_estimate(parts_.rates.predict(terms), has_seen(traits) ? 0 : least_widening + 1));
  }
  return estimates;
}

data::Estimate OperatorRegressor::to_estimate(gp::LogTime predicted, double widening) const {
  const auto reach = [&](double quantile) {
    return std::min(40.0, std::hypot(quantile * predicted.deviation,
                                     gp::ErrorDistribution::normal * parts_.further_deviation, widening));
  };
  return {std::exp(predicted.mean), std::exp(predicted.mean - reach(parts_.quantiles.low)),
          std::exp(predicted.mean + reach(parts_.quantiles.high)), widening > 0};
}

data::Estimate OperatorRegressor::predict(const std::vector<OperatorTraits>& operators) const {
  std::vector<OperatorTraits> learned;
  for (const OperatorTraits& traits : operators) learned.push_back(as_learned(traits));
  const gp::LogTime predicted = parts_.rates.predict(terms_of(learned, TimedAs::network, parts_.edges));
  double unseen_share = 0;
  for (const OperatorTraits& traits : operators)
    unseen_share += has_seen(traits) ? 0 : time_of(traits) / std::exp(predicted.mean);
  const bool has_unknown = std::ranges::count(operators, graph::Kind::unknown, &OperatorTraits::kind) > 0;
  return to_estimate(predicted, has_unknown || unseen_share > most_unseen_share ? least_widening + unseen_share : 0);
}

data::Estimate OperatorRegressor::predict_list(const data::Measurement& row) const {
  const std::vector<OperatorTraits> operators = describe_operators(graph::graph_of(row.layers));
  double sum = 0;
  for (const OperatorTraits& traits : operators) sum += time_of(traits, TimedAs::layer);
  if (row.level == data::Level::network) {
    data::Estimate whole = predict(operators);
    whole.layer_sum = sum;
    return whole;
  }
  const bool outside = !std::ranges::all_of(operators, [&](const OperatorTraits& traits) { return has_seen(traits); });
  const double widening = outside ? least_widening + 1 : 0;
  const gp::ErrorDistribution& errors = parts_.lists.value().part_errors;
  return {sum, sum * std::exp(-std::hypot(errors.low, widening)), sum * std::exp(std::hypot(errors.high, widening)),
          outside};
}

std::vector<OperatorTraits> OperatorRegressor::operators_of(const space::Space& space,
                                                            const space::Architecture& architecture) const {
  const graph::GraphPtr graph = space.graph_of(architecture);
  return parts_.lists ? describe_operators(graph::graph_of(graph::deployed_layers(*graph, parts_.lists->batch)))
                      : describe_operators(*graph);
}

bool OperatorRegressor::takes(Input input) const {
  if (!parts_.lists) return input == Input::architectures;
  return input == Input::layers || parts_.lists->takes_architectures;
}

data::Estimates OperatorRegressor::predict(Batch& batch) const {
  const bool of_lists = batch.input() == Input::layers;
  data::Estimates estimates(of_lists ? batch.layer_lists().size() : batch.architectures().size());
  parallel_for(estimates.size(), batch.runner().threads, [&](std::size_t row) {
    estimates[row] = of_lists ? predict_list(batch.layer_lists()[row])
                              : predict(operators_of(batch.space(), batch.architectures()[row]));
    const graph::GraphPtr file = of_lists ? nullptr : batch.architectures()[row].graph;
    if (file && !file->deciding_inputs.empty()) estimates[row] = data::without_interval(estimates[row]);
  });
  return estimates;
}

std::string OperatorRegressor::explain_outside(Batch& batch) const {
  const space::Architecture& architecture = batch.architectures().front();
  if (architecture.graph && !architecture.graph->deciding_inputs.empty()) return architecture.graph->ask_for_values();
  if (const Strings unknown = batch.space().graph_of(architecture)->unknown_operators(); !unknown.empty())
    return fmt::format("it has the unknown {} {}, whose cost is a guess from the size of its tensors",
                       unknown.size() > 1 ? "operators" : "operator", listing(unknown, "and"));
  const std::vector<OperatorTraits> operators = operators_of(batch.space(), architecture);
  const auto slowest = std::ranges::max_element(
      operators, {}, [&](const OperatorTraits& traits) { return has_seen(traits) ? 0 : time_of(traits); });
  constexpr std::array precisions{" in full precision", " in half precision", " in integers", " with packed weights"};
  return fmt::format("it has {} operators{}, and the rows had {}", graph::name_of(slowest->kind),
                     precisions[static_cast<int>(slowest->precision)],
                     parts_.seen.largest[SeenOperators::class_of(*slowest)] > 0 ? "only far smaller ones" : "none");
}

Json OperatorRegressor::save(const RegressorWriter& writer) const {
  // An output that takes no architectures has no prefix of its own.
  const std::string prefix =
      takes(Input::architectures) ? writer.prefix : fmt::format("rates{}.", writer.earlier.size());
  io::add_tensors(writer.tensors, prefix, parts_.rates.save());
  writer.tensors[prefix + "largest"] = io::StoredTensor::of(parts_.seen.largest);
  Json settings{{"kind", kind},
                {"transform", "log"},
                {"edges", parts_.edges},
                {"low", parts_.quantiles.low},
                {"high", parts_.quantiles.high},
                {"further_deviation", parts_.further_deviation},
                {"knows_networks", parts_.knows_networks}};
  if (const auto& lists = parts_.lists)
    settings.update(
        {{"prefix", prefix},
         {"lists", {{"batch", lists->batch}, {"low", lists->part_errors.low}, {"high", lists->part_errors.high}}}});
  return settings;
}

RegressorPtr OperatorRegressor::load(const Json& settings, RegressorReader& reader) {
  const io::TensorMap tensors = io::tensors_below(reader.tensors, settings.value("prefix", reader.prefix));
  std::optional<ListReading> lists;
  if (const Json stored = settings.value("lists", Json()); !stored.is_null())
    lists = {stored.at("batch"), reader.space->has_layers(), {stored.at("low"), stored.at("high")}};
  SeenOperators seen{io::tensor_named(tensors, "largest").values<double>()};
  if (seen.largest.size() != SeenOperators::classes || reader.space->is_timed_by_graphs() == lists.has_value())
    fail("its model of operators does not fit its space");
  return std::make_shared<OperatorRegressor>(Parts{gp::RateModel::load(tensors, prior_deviations().size()),
                                                   {settings.at("low"), settings.at("high")},
                                                   settings.at("further_deviation"),
                                                   std::move(seen),
                                                   settings.at("edges"),
                                                   lists,
                                                   settings.value("knows_networks", false)});
}

}  // namespace archcast::model
