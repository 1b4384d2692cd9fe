#include "model/layer_transfer.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "gp/rate_fitting.hpp"
#include "model/layer_examples.hpp"
#include "model/regressors/layer_transfer_regressor.hpp"

namespace archcast::model {
namespace {

std::vector<double> log_predictions(const Output& source, Batch& rows) {
  std::vector<double> logs;
  for (const data::Estimate& estimate : source.regressor->predict(rows)) logs.push_back(std::log(estimate.value));
  return logs;
}

/// The layer model's outputs of latency. The one whose ratio to the timings varies least comes first.
std::vector<const Output*> sources_by_likeness(const Predictor& predictor, Batch& rows,
                                               const std::vector<double>& log_times) {
  std::multimap<double, const Output*> by_variance;
  for (const Output& output : predictor.outputs) {
    if (output.label != data::latency_label || output.origin != Origin::trained ||
        !output.regressor->takes(Input::layers))
      continue;
    const Eigen::ArrayXd ratios = gp::as_vector(log_times) - gp::as_vector(log_predictions(output, rows));
    by_variance.emplace(gp::variance_of(ratios), &output);
  }
  if (by_variance.empty())
    fail("these rows are layers, and the run has no layer model of latency; train one with configs/layers.yaml");
  std::vector<const Output*> sources;
  for (const auto& entry : by_variance) sources.push_back(entry.second);
  return sources;
}

}  // namespace

std::map<std::string, std::vector<data::Measurement>> gather_layer_timings(const data::Dataset& dataset) {
  const LayerExamples examples = collect_layer_examples(dataset, {data::latency_label}, {});
  std::map<std::string, std::vector<data::Measurement>> timings;
  for (const LayerExamples::Example& example : examples.examples) {
    for (const auto& [output, repeats] : example.values) {
      data::Measurement& row = timings[examples.outputs[output].context].emplace_back(
          data::Measurement{.level = example.level, .layers = example.layers});
      row.values[data::latency_slot] = mean(repeats);
    }
  }
  return timings;
}

Transfer::Result fit_layer_transfer(const Predictor& predictor, const std::string& hardware,
                                    const std::vector<data::Measurement>& rows, const Runner& runner) {
  if (rows.size() < gp::fewest_transfer_rows)
    fail("too few rows: {} has {} distinct ones, and adapting needs {}", excerpt(hardware), rows.size(),
         gp::fewest_transfer_rows);
  AddedContext added{data::default_label(data::latency_label), hardware, rows.size()};
  std::vector<double> log_times;
  std::vector<data::Measurement> middle_layers;
  std::vector<bool> measured_levels(data::levels.size());
  for (const data::Measurement& row : rows) {
    added.left_out_labels.push_back(row.values[data::latency_slot]);
    log_times.push_back(std::log(added.left_out_labels.back()));
    middle_layers.push_back({.layers = {row.layers[row.layers.size() / 2]}});
    measured_levels[static_cast<int>(row.level)] = true;
  }
  Batch batch(predictor.features, rows, runner);
  Batch usual_layers = batch.with(middle_layers);
  const std::vector<const Output*> outputs = sources_by_likeness(predictor, batch, log_times);
  LayerTransferRegressor::Sources sources;
  for (const Output* output : outputs) {
    sources.regressors.push_back(output->regressor);
    sources.centres.push_back(mean(log_predictions(*output, usual_layers)));
  }
  added.most_alike = outputs.front()->context;
  added.correlation = pearson(log_times, log_predictions(*outputs.front(), batch));

  LayerTransferRegressor::Rows described = LayerTransferRegressor::describe(sources, batch);
  const int folds = rows.size() <= 40 ? 10 : 5;
  std::vector<gp::RateSample> samples;
  // Where no whole network was timed, the model's own noise must be that of the parts.
  const bool has_networks = measured_levels[static_cast<int>(data::Level::network)];
  for (std::size_t at = 0; at < rows.size(); ++at)
    samples.push_back({std::move(described.terms[at]), log_times[at],
                       has_networks && rows[at].level != data::Level::network, 1, static_cast<int>(at % folds)});
  gp::RateFit fit = gp::fit_rates(samples, {LayerTransferRegressor::prior_deviations()}, true, runner);
  std::vector<double> residuals;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (!samples[at].is_part) residuals.push_back((log_times[at] - fit.left_out[at].mean) / fit.left_out[at].deviation);
  }
  if (has_networks) {
    // The fit to whole networks takes in what lies between layers, so it holds only for them.
    measured_levels.assign(measured_levels.size(), false);
    measured_levels[static_cast<int>(data::Level::network)] = true;
  }

  const auto regressor = std::make_shared<LayerTransferRegressor>(
      std::move(sources), std::move(fit.model), gp::calibrate(residuals.size() > 2 ? residuals : std::vector<double>()),
      measured_levels);
  for (std::size_t at = 0; at < rows.size(); ++at)
    added.left_out.push_back(regressor->to_estimate(fit.left_out[at], described.of_first[at], rows[at].level));
  return {{.label = data::latency_label,
           .context = hardware,
           .rows = rows.size(),
           .origin = Origin::adapted,
           .regressor = regressor,
           .support = std::make_shared<Support>(Support{.logarithmic = true})},
          std::move(added)};
}

}  // namespace archcast::model
