#include "api/training/fewer_labels.hpp"

#include <algorithm>
#include <cmath>

#include "api/calls.hpp"
#include "eval/evaluate.hpp"

namespace archcast::api {
namespace {

/// A second fit to more rows would take noticeable time and memory.
constexpr std::size_t most_rows_to_refit = 50'000;

/// Marks every second training architecture as unused, in an order that the seed fixes.
data::Dataset with_half_the_training_rows(data::Dataset dataset, std::uint64_t seed) {
  std::map<std::uint64_t, Indices> by_architecture;
  for (const std::size_t row : dataset.split.rows(data::Part::train))
    by_architecture[fingerprint(data::split_identity(*dataset.space, dataset.subjects[row].architecture), seed)]
        .push_back(row);
  bool drops = false;
  for (const auto& entry : by_architecture) {
    for (const std::size_t row : entry.second)
      dataset.split.parts[row] = drops ? data::Part::unused : data::Part::train;
    drops = !drops;
  }
  return dataset;
}

std::size_t labels_learned(const data::Dataset& dataset, const std::string& label) {
  const std::vector<double>& values = dataset.values[dataset.find_label(label).value()];
  return std::ranges::count_if(dataset.split.learned(), [&](std::size_t row) { return !std::isnan(values[row]); });
}

}  // namespace

std::map<std::string, eval::LabelGain> measure_label_gains(const PreparedRun& run, const TrainedModels& trained,
                                                           const Runner& runner) {
  model::FitOptions options = run.config.fit;
  const auto can_be_judged = [](const eval::Evaluation& one) {
    return one.overall.rows >= model::fewest_rows_to_judge;
  };
  if (!run.dataset.measurements.empty() || !run.dataset.operators.empty() ||
      options.latency != model::LatencyModel::automatic || run.dataset.subjects.size() > most_rows_to_refit ||
      std::ranges::none_of(trained.evaluations, can_be_judged))
    return {};

  options.trained_encoder = trained.run.predictor.features.encoder;
  const bool has_network = options.trained_encoder != nullptr;
  if (!has_network) options.network = model::NetworkUse::if_needed;
  SilentObserver observer(runner);  // The first fit has given the warnings already.
  Runner quiet = runner;
  quiet.observer = &observer;
  const Progress progress(runner, "fitting to half the rows", 1);

  const data::Dataset half = with_half_the_training_rows(run.dataset, options.seed);
  std::vector<eval::HeldOut> of_half;
  try {
    model::Journal none;
    const model::Predictor predictor = fit_predictor(half, options, quiet, none);
    of_half = eval::predict_held_out(predictor, half, {.rows = eval::EvaluatedRows::test}, quiet);
  } catch (const UserError&) {
    return {};  // Half the rows are too few to learn from.
  }

  std::map<std::string, eval::LabelGain> gains;
  for (const eval::Evaluation& evaluation : trained.evaluations) {
    const std::string& label = evaluation.rows.label;
    const auto fewer = std::ranges::find(of_half, label, &eval::HeldOut::label);
    if (fewer == of_half.end()) continue;
    gains[label] = {labels_learned(half, label), labels_learned(run.dataset, label),
                    eval::compare_predictions(evaluation.rows, fewer->model.predicted, options.seed), has_network};
  }
  return gains;
}

}  // namespace archcast::api
