#include "model/regressors/operator_regressor.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"

namespace archcast::model {

void SeenOperators::add(const OperatorTraits& traits) {
  largest[class_of(traits)] = std::max(largest[class_of(traits)], size_of(traits));
}

double OperatorRegressor::time_of(const OperatorTraits& traits) const {
  double time = 0;
  for (const gp::RateTerm& term : terms_of(traits, TimedAs::network, parts_.edges)) time += parts_.rates.time_of(term);
  return time;
}

data::Estimates OperatorRegressor::predict_each(const std::vector<OperatorTraits>& operators,
                                                bool first_pays_call) const {
  data::Estimates estimates;
  for (const OperatorTraits& traits : operators) {
    std::vector<gp::RateTerm> terms = terms_of(traits, TimedAs::network, parts_.edges);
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
  const gp::LogTime predicted = parts_.rates.predict(terms_of(operators, TimedAs::network, parts_.edges));
  double unseen_share = 0;
  for (const OperatorTraits& traits : operators)
    unseen_share += has_seen(traits) ? 0 : time_of(traits) / std::exp(predicted.mean);
  const bool has_unknown = std::ranges::count(operators, graph::Kind::unknown, &OperatorTraits::kind) > 0;
  return to_estimate(predicted, has_unknown || unseen_share > most_unseen_share ? least_widening + unseen_share : 0);
}

data::Estimates OperatorRegressor::predict(Batch& batch) const {
  data::Estimates estimates(batch.architectures().size());
  parallel_for(estimates.size(), batch.runner().threads, [&](std::size_t row) {
    estimates[row] = predict(describe_operators(*batch.architectures()[row].graph));
  });
  return estimates;
}

std::string OperatorRegressor::explain_outside(Batch& batch) const {
  const graph::Graph& network = *batch.architectures().front().graph;
  if (const Strings unknown = network.unknown_operators(); !unknown.empty())
    return fmt::format("it has the unknown {} {}, whose cost is a guess from the size of its tensors",
                       unknown.size() > 1 ? "operators" : "operator", listing(unknown, "and"));
  const std::vector<OperatorTraits> operators = describe_operators(network);
  const auto slowest = std::ranges::max_element(
      operators, {}, [&](const OperatorTraits& traits) { return has_seen(traits) ? 0 : time_of(traits); });
  constexpr std::array precisions{" in full precision", " in half precision", " in integers"};
  return fmt::format("it has {} operators{}, and the rows had {}", graph::name_of(slowest->kind),
                     precisions[static_cast<int>(slowest->precision)],
                     parts_.seen.largest[SeenOperators::class_of(*slowest)] > 0 ? "only far smaller ones" : "none");
}

Json OperatorRegressor::save(const RegressorWriter& writer) const {
  io::add_tensors(writer.tensors, writer.prefix, parts_.rates.save());
  writer.tensors[writer.prefix + "largest"] = io::StoredTensor::of(parts_.seen.largest);
  return {{"kind", kind},
          {"transform", "log"},
          {"edges", parts_.edges},
          {"low", parts_.quantiles.low},
          {"high", parts_.quantiles.high},
          {"further_deviation", parts_.further_deviation}};
}

RegressorPtr OperatorRegressor::load(const Json& settings, RegressorReader& reader) {
  const io::TensorMap tensors = io::tensors_below(reader.tensors, reader.prefix);
  SeenOperators seen{io::tensor_named(tensors, "largest").values<double>()};
  if (seen.largest.size() != SeenOperators::classes || reader.space->has_points())
    fail("its model of operators does not fit its space");
  return std::make_shared<OperatorRegressor>(Parts{gp::RateModel::load(tensors, prior_deviations().size()),
                                                   {settings.at("low"), settings.at("high")},
                                                   settings.at("further_deviation"),
                                                   std::move(seen),
                                                   settings.at("edges")});
}

}  // namespace archcast::model
