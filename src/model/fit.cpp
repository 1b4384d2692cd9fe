#include "model/fit.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "model/many_tasks.hpp"
#include "model/new_tasks.hpp"
#include "model/operators/fitting.hpp"
#include "model/operators/precisions.hpp"
#include "model/output_fitting.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "model/regressors/memory_regressor.hpp"
#include "model/transfer.hpp"

namespace archcast::model {
namespace {

/// With fewer validation rows for an output, a gain from the network is lost in their noise.
constexpr std::size_t validation_rows_for_network = 100;

constexpr std::size_t fewest_timings = 5;

/// Why the predictor cannot do without its network. Empty if it can.
std::string_view need_for_network(const Examples& examples, const PredictorTraining& options) {
  if (std::ranges::any_of(examples.outputs, &Output::any_task)) return "a network that reads tasks";
  if (options.objective.noise > 0) return "learning from noised nodes";
  return options.model.head == HeadKind::plain ? "a plain head" : "";
}

bool network_could_show_a_gain(const Examples& examples) {
  return std::ranges::any_of(examples.valid.outputs, [](const Examples::Labels& labels) {
    return labels.values.size() >= validation_rows_for_network;
  });
}

void add_processes(Predictor& predictor, const data::Dataset& dataset, Examples& examples, const FitOptions& options,
                   const Networks& networks, const TrainingRun& run) {
  const std::string_view need = need_for_network(examples, options.predictor);
  const bool resuming = std::filesystem::exists(run.journal.checkpoint(predictor_stage));
  const bool worth_trying = options.network == NetworkUse::automatic &&
                            (dataset.space->shape().suits_encoder || predictor.features.structure->of_graphs()) &&
                            (resuming || network_could_show_a_gain(examples));
  const bool required = !need.empty() || options.network == NetworkUse::always;
  Features& features = predictor.features;
  features.encoder = options.trained_encoder;
  if (features.encoder || required || worth_trying)
    examples.warps = fit_warps(dataset, examples, features, options.seed, run.runner);
  if (!features.encoder && (required || worth_trying))
    features.encoder =
        networks(need.empty() ? "the graph encoder" : need)
            .train_encoder(examples, dataset.class_features, *features.structure, options.predictor, run);

  const FittedOutputs fitted = fit_outputs(dataset, examples, features, options, run.runner);
  std::ranges::copy(fitted.outputs, std::back_inserter(predictor.outputs));
  if (!required && !fitted.network_helps) features.encoder.reset();

  if (dataset.class_features) predictor.extractor = dataset.class_features->extractor;
  predictor.catalog = examples.catalog;
  for (std::size_t output = 0; output < examples.outputs.size(); ++output) {
    if (examples.outputs[output].any_task) add_typical_task(predictor, output, examples, run.runner);
  }
}

void add_layer_model(Predictor& predictor, const LayerExamples& examples, const FitOptions& options,
                     const Networks& networks, const TrainingRun& run) {
  const auto model = networks("a layer model").train_layer_model(predictor.space, examples, options.layers, run);
  for (int index = 0; index < examples.outputs.size(); ++index) {
    const LayerOutput& about = examples.outputs[index];
    const auto regressor = std::make_shared<LayerRegressor>(model, index, about, *predictor.space);
    if (regressor->takes(Input::architectures) && predictor.outputs_of(about.label).empty())
      predictor.labels.push_back(data::default_label(about.label));
    predictor.outputs.push_back({.label = about.label,
                                 .context = about.context,
                                 .rows = about.rows_of(data::Level::network),
                                 .batch = about.batch,
                                 .regressor = regressor});
  }
}

/// Only time is a sum of amounts of work at some rate.
void warn_of_labels_without_rates(const data::Dataset& dataset, const FitOptions& options, const Runner& runner) {
  for (std::size_t slot = data::latency_slot + 1; slot < data::profile_labels.size(); ++slot) {
    const std::string_view label = data::profile_labels[slot];
    const auto has_it = [&](const data::Measurement& row) { return !std::isnan(row.values[slot]); };
    if ((options.layer_labels.empty() || position(options.layer_labels, label)) &&
        std::ranges::any_of(dataset.measurements, has_it))
      runner.warn("the {} of layers is not learned, since that takes the layer network of the full build", label);
  }
}

bool asks_for_network(const FitOptions& options) {
  return options.network == NetworkUse::always || !need_for_network({}, options.predictor).empty();
}

/// Whether the network reads the task features, so that one output serves every task.
bool network_reads_tasks(const data::Dataset& dataset, const FitOptions& options) {
  return !dataset.task_features.empty() && (dataset.class_features || asks_for_network(options));
}

/// For each label of several named tasks, the tasks that build on their shared effect. The others get a process of
/// their own, since only that can use the network: all if the options ask for it, and else those with the rows to show
/// a gain. With task features all do, since validation may hold out whole tasks.
TasksByLabel tasks_to_share(const data::Dataset& dataset, const Indices& labels, const FitOptions& options) {
  if (network_reads_tasks(dataset, options)) return {};
  TasksByLabel sharing;
  for (const std::size_t label : labels) {
    if (!has_named_tasks(dataset, label)) continue;
    check_named_tasks(dataset, label);
    std::set<std::string>& names = sharing[label];
    auto valid = dataset.observations(label, dataset.split.rows(data::Part::valid));
    for (const auto& task : dataset.observations(label, dataset.split.learned())) {
      const bool could_gain = dataset.task_features.empty() && valid[task.first].size() >= validation_rows_for_network;
      if (!asks_for_network(options) && !could_gain) names.insert(task.first);
    }
  }
  return sharing;
}

std::vector<KnownFeature> fit_known_features(const data::Dataset& dataset) {
  std::vector<KnownFeature> known;
  const Indices rows = dataset.split.learned();
  for (const std::string& name : rows.empty() ? Strings() : dataset.features) {
    std::vector<double> values;
    for (const std::size_t row : rows) values.push_back(dataset.subjects[row].architecture.known->at(name));
    known.push_back(with_place([&] { return dataset.name; }, [&] { return KnownFeature::fit(name, values); }));
  }
  return known;
}

/// The distinct values of each numeric variable in the rows that are learned from.
space::Grids learned_numbers(const data::Dataset& dataset) {
  space::Grids grids;
  const Indices rows = dataset.split.learned();
  for (std::size_t variable = 0; variable < dataset.space->numbers().size() && !rows.empty(); ++variable) {
    std::set<double> values;
    for (const std::size_t row : rows) values.insert(dataset.subjects[row].architecture.numbers[variable]);
    if (dataset.space->numbers()[variable].continuous) {
      grids.push_back({*values.begin(), *values.rbegin()});
    } else {
      grids.emplace_back(values.begin(), values.end());
    }
  }
  return grids;
}

}  // namespace

Predictor fit(const data::Dataset& dataset, const FitOptions& options, const Networks& networks, const Runner& runner,
              Journal& journal) {
  const bool of_graphs =
      options.graph_features && options.predictor.model.structure && dataset.space->shape().learns_from_graphs;
  Predictor predictor = Predictor::for_space(dataset.space, fit_known_features(dataset), of_graphs);
  if (!options.predictor.model.structure && (!dataset.space->columns().empty() || !dataset.features.empty()))
    fail("model.structure cannot be false in a space of columns, or with data.features");
  predictor.features.derived = options.predictor.model.structure;
  predictor.task_features = TaskFeatures::fit(dataset);
  if (!dataset.task_features.empty() && !dataset.space->has_points())
    fail("data.task_features needs a space with variables, and the space {} has none", dataset.space->name());
  const space::Grids seen = learned_numbers(dataset);
  predictor.keep_usual_numbers_within(seen);

  // The latency of an ONNX file is a sum over its operators, and that of an architecture may be one over its layers.
  const bool has_files = !dataset.space->has_points();
  const bool by_graphs = dataset.space->is_timed_by_graphs();
  const bool by_rates = by_graphs || options.latency == LatencyModel::rates;
  const bool has_operator_model = by_rates && (dataset.find_label(data::latency_label) || !dataset.operators.empty() ||
                                               !dataset.measurements.empty());
  const bool has_layer_model = !by_rates && (options.latency == LatencyModel::layers || !dataset.measurements.empty());
  if (has_operator_model && !by_graphs) warn_of_labels_without_rates(dataset, options, runner);
  Indices process_labels;
  Strings summed_labels(has_operator_model ? 1 : 0, data::latency_label);
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    if ((has_layer_model || has_operator_model) && dataset.labels[label].name == data::latency_label) continue;
    if (has_files && dataset.labels[label].name == data::memory_label) continue;
    predictor.labels.push_back(dataset.labels[label]);
    if (by_graphs && is_energy(dataset, label)) {
      predictor.labels.back().transform = data::Transform::log;
      summed_labels.push_back(dataset.labels[label].name);
    } else {
      process_labels.push_back(label);
    }
  }
  const std::vector<Output> memory_models = has_files ? fit_memory_models(dataset, runner) : std::vector<Output>();
  if (process_labels.empty() && !has_layer_model && summed_labels.empty() && memory_models.empty())
    fail("{}: no row has a label to learn from", dataset.name);

  std::optional<Examples> examples;
  std::optional<LayerExamples> layer_examples;
  const TasksByLabel sharing = tasks_to_share(dataset, process_labels, options);
  if (!process_labels.empty())
    examples = gather_examples(dataset, process_labels, sharing,
                               network_reads_tasks(dataset, options) ? predictor.task_features : TaskFeatures());
  if (has_layer_model) layer_examples = gather_layer_examples(dataset, options.layer_labels, options.batches);

  std::map<std::string, std::map<std::string, HardwareTimings>> timings;
  for (const std::string& label : summed_labels)
    check_enough(timings[label] = gather_timings(dataset, options.batches, label), fewest_timings, dataset.name, label);
  if (has_files && examples && !need_for_network(*examples, options.predictor).empty())
    fail("the space {} has no node matrix, so it cannot serve {}", dataset.space->name(),
         need_for_network(*examples, options.predictor));
  // This fails now, before anything is written, if a network is needed and there is no library for it.
  if (layer_examples) networks("a layer model");
  if (examples && !need_for_network(*examples, options.predictor).empty())
    networks(need_for_network(*examples, options.predictor));
  if (examples && options.network == NetworkUse::always) networks("the graph encoder");

  journal.start();
  const TrainingRun run{runner, journal, options.seed};
  if (examples) {
    predictor.seen_numbers = seen;
    if (!examples->outputs.empty()) add_processes(predictor, dataset, *examples, options, networks, run);
  }
  for (const auto& entry : sharing) add_named_tasks(predictor, dataset, entry.first, options, runner);
  if (layer_examples) add_layer_model(predictor, *layer_examples, options, networks, run);
  if (has_operator_model && (by_graphs || dataset.space->has_layers()))
    predictor.labels.push_back(data::default_label(data::latency_label));
  for (const auto& [label, by_hardware] : timings) {
    for (const auto& [hardware, own] : by_hardware)
      predictor.outputs.push_back(fit_operator_model(hardware, own, {}, options.edges, runner).output);
  }
  const Predictor timed = predictor;
  for (Output& output : predictor.outputs)
    borrow_precisions(output, by_graphs ? rate_outputs(timed, output.label) : std::vector<const Output*>());
  if (!memory_models.empty()) predictor.labels.push_back(data::default_label(data::memory_label));
  std::ranges::copy(memory_models, std::back_inserter(predictor.outputs));
  return predictor;
}

}  // namespace archcast::model
