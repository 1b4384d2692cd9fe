#include "model/adapt.hpp"

#include <algorithm>

#include "model/accidents.hpp"
#include "model/layer_transfer.hpp"
#include "model/operators/fitting.hpp"
#include "model/regressors/memory_regressor.hpp"
#include "model/transfer.hpp"

namespace archcast::model {
namespace {

class Adapter {
 public:
  Adapter(const Predictor& predictor, const data::Dataset& dataset, const AdaptOptions& options, const Runner& runner)
      : result{predictor}, known_(predictor), dataset_(dataset), options_(options), runner_(runner) {}

  void add_from_architectures(std::size_t label_index) {
    const data::LabelSpec& label = dataset_.labels[label_index];
    const Transfer transfer(known_, label, {.seed = options_.seed}, runner_);
    const auto contexts = dataset_.observations(label_index, dataset_.split.learned());
    Progress progress(runner_, "adapting", contexts.size());
    for (const auto& [context, observations] : contexts) {
      check_is_new(dataset_.place(observations.front().row), label, context);
      auto [output, added] = transfer.fit(dataset_, context, observations);
      add(std::move(output), std::move(added));
      TaskFeatures& features = result.predictor.task_features;
      const data::Description& description = dataset_.subjects[observations.front().row].context.description;
      if (label.per == data::Per::task && !features.empty() && description.size() == features.columns.size())
        features.tasks[context] = description;
      progress.advance();
    }
  }

  void add_from_layers() {
    for (const auto& [hardware, rows] : gather_layer_timings(dataset_)) {
      check_is_new(dataset_.name, latency_, hardware);
      auto [output, added] = with_place([&] { return dataset_.name; },
                                        [&] { return fit_layer_transfer(known_, hardware, rows, runner_); });
      add(std::move(output), std::move(added));
    }
  }

  void add_by_rates(const data::LabelSpec& label) {
    const auto sources = operator_sources(known_, label);
    const bool edges = as_operator_regressor(sources.front()->regressor)->parts().edges;
    auto timings = gather_timings(dataset_, {}, label.name);
    check_enough(timings, gp::fewest_transfer_rows, dataset_.name, label.name);
    for (const auto& [hardware, own] : timings) {
      check_is_new(dataset_.name, label, hardware);
      const std::size_t rows = own.timed.size();
      const OperatorFit fit = fit_operator_model(hardware, own, sources, edges, runner_);
      // Its rates stand alone, so nothing needs the output that it replaces.
      std::erase_if(result.predictor.outputs,
                    [&](const Output& output) { return output.label == label.name && output.context == hardware; });
      add(fit.output, {label, hardware, rows, {}, fit.most_alike, fit.correlation, fit.left_out_labels, fit.left_out});
    }
  }

  /// Each stands alone, and replaces any earlier one of its hardware.
  void add_memory_models() {
    for (const Output& output : fit_memory_models(dataset_, runner_)) {
      std::erase_if(result.predictor.outputs, [&](const Output& earlier) {
        return earlier.label == output.label && earlier.context == output.context;
      });
      result.predictor.outputs.push_back(output);
    }
  }

  /// Warns of the rows that the new outputs can explain only as accidents, and lists them under their contexts.
  void name_accidents() {
    const std::vector<Accident> accidents = find_accidents(result.predictor, dataset_, runner_);
    warn_of_accidents(accidents, dataset_, runner_);
    for (AddedContext& added : result.added) {
      for (const Accident& accident : accidents) {
        if (accident.label == added.label.name &&
            dataset_.subjects[accident.row].context.name(added.label.per) == added.context)
          added.outliers.push_back(accident.row);
      }
    }
  }

  Adaptation result;

 private:
  void check_is_new(const std::string& place, const data::LabelSpec& label, const std::string& context) const {
    const auto is_its = [&](const Output& output) {
      return output.label == label.name && output.context == context && !output.source_only;
    };
    const auto outputs = known_.outputs_of(label.name);
    const bool known_to_network =
        !outputs.empty() && outputs.front()->any_task &&
        (known_.catalog.tasks.contains(context) || known_.task_features.tasks.contains(context));
    if (!options_.update && (known_to_network || std::ranges::any_of(known_.outputs, is_its)))
      fail("{}: the run already knows {} on {}; add {} to replace it, or give it another name", place, label.name,
           excerpt(context), option_name("update"));
  }

  void add(Output output, AddedContext added) {
    if (const std::string warning = output.quality_warning(); !warning.empty()) runner_.warn("{}", warning);
    constexpr double alike = 0.8;
    if (added.correlation < alike)
      runner_.warn(
          "{}: no known {} is like it (the best correlation is {:.2f}), so its model leans on the architectures' "
          "structure, and more "
          "measurements would help",
          output.title(), data::noun_of(added.label.per), added.correlation);
    for (Output& earlier : result.predictor.outputs)
      earlier.source_only = earlier.source_only || (earlier.label == output.label && earlier.context == output.context);
    result.predictor.outputs.push_back(std::move(output));
    result.added.push_back(std::move(added));
  }

  const data::LabelSpec latency_ = data::default_label(data::latency_label);
  const Predictor& known_;
  const data::Dataset& dataset_;
  const AdaptOptions& options_;
  const Runner& runner_;
};

}  // namespace

Adaptation adapt(const Predictor& predictor, const data::Dataset& dataset, const AdaptOptions& options,
                 const Runner& runner) {
  Adapter adapter(predictor, dataset, options, runner);
  const bool has_layers = !dataset.measurements.empty();
  const bool has_points = predictor.space->has_points();
  const bool by_rates =
      !has_points || (!rate_outputs(predictor).empty() && (has_layers || dataset.find_label(data::latency_label)));
  if (by_rates) {
    const bool has_latency = dataset.labels.empty() || has_layers || dataset.find_label(data::latency_label);
    adapter.add_by_rates(has_latency ? data::default_label(data::latency_label) : dataset.labels.front());
    if (!has_points) adapter.add_memory_models();
  } else if (has_layers) {
    adapter.add_from_layers();
  }
  for (std::size_t label = 0; label < dataset.labels.size() && has_points; ++label) {
    const data::LabelSpec& own = dataset.labels[label];
    if (own.name == data::latency_label && (by_rates || has_layers)) continue;
    rate_outputs(predictor, own.name).empty() ? adapter.add_from_architectures(label) : adapter.add_by_rates(own);
  }
  if (adapter.result.added.empty())
    fail("{}: no row has a label to learn from{}", dataset.name,
         predictor.labels.empty() ? "" : "; fill in " + predictor.labels.back().name);

  // A model of a sibling space predicts nothing here but what it was adapted to.
  Predictor& adapted = adapter.result.predictor;
  std::erase_if(adapted.labels, [&](const data::LabelSpec& label) { return adapted.outputs_of(label.name).empty(); });
  adapter.name_accidents();
  return std::move(adapter.result);
}

}  // namespace archcast::model
