#include "jobs/assessment.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/version.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "stats/ridge.hpp"

namespace archcast {
namespace {

using Inputs = std::function<std::vector<double>(const Subject&)>;

/// "macs" is a line in log MACs, and "ridge" is linear in the node matrix and log resolution. "classes_macs" also knows
/// how many classes a task has.
std::map<std::string, Inputs> baseline_inputs(const Space& space) {
  std::map<std::string, Inputs> inputs;
  inputs["ridge"] = [&space](const Subject& subject) {
    const Architecture& architecture = subject.architecture;
    std::vector<float> nodes(space.nodes() * space.operations());
    space.encode(architecture.ops, nodes.data());
    nodes.push_back(std::log(static_cast<float>(architecture.resolution)));
    return std::vector<double>(nodes.begin(), nodes.end());
  };
  if (!space.has_layers()) return inputs;
  inputs["macs"] = [&space, known = std::map<Architecture, double>()](const Subject& subject) mutable {
    const auto [entry, added] = known.try_emplace(subject.architecture);
    if (added) entry->second = std::log(space.layer_graph(subject.architecture).costs().macs);
    return std::vector{entry->second};
  };
  inputs["classes_macs"] = [macs = inputs["macs"]](const Subject& subject) {
    const double size = macs(subject).front();
    const double classes = std::log(1.0 + std::ranges::count(subject.classes, ' '));
    return std::vector{size, classes, size * classes};
  };
  return inputs;
}

/// A model for each task or hardware that has its own head, and one over all rows for the rest.
/// Empty if there are too few rows for that.
std::vector<double> predict_baseline(const Inputs& inputs, const SavedSplit& learned, const LabelSpec& label,
                                     bool shared, const HeldOut& held_out,
                                     const std::vector<const Subject*>& subjects) {
  const LabelTable& data = learned.data;
  const std::size_t index = std::ranges::find(data.labels, label.name, &LabelSpec::name) - data.labels.begin();
  if (index == data.labels.size()) return {};
  const auto groups = data.observations(index, learned.split.learned());
  std::map<std::optional<std::string>, Ridge> models;
  std::vector<double> predicted;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const auto own =
        !shared && groups.contains(held_out.groups[row]) ? std::optional(held_out.groups[row]) : std::nullopt;
    if (!models.contains(own)) {
      std::vector<double> x;
      std::vector<double> y;
      for (const auto& [name, observations] : groups) {
        if (own && name != *own) continue;
        for (const Observation& observation : observations) {
          std::ranges::copy(inputs(data.subjects[observation.row]), std::back_inserter(x));
          y.push_back(held_out.logarithmic ? std::log(observation.value) : observation.value);
        }
      }
      if (y.size() < 2) return {};
      models.emplace(own, Ridge(x, y));
    }
    const double value = models.at(own).predict(inputs(*subjects[row]));
    predicted.push_back(held_out.logarithmic ? std::exp(value) : value);
  }
  return predicted;
}

}  // namespace

LabelTable labels_for_run(Table table, const Predictor& predictor) {
  const auto& known = predictor.info().labels;
  std::vector<LabelSpec> labels;
  std::ranges::copy_if(known, std::back_inserter(labels),
                       [&](const LabelSpec& label) { return table.find(label.name).has_value(); });
  if (known.empty()) fail("{}: this run predicts nothing for architectures", table.name());
  if (labels.empty()) {
    refuse_unclear_units(table);
    table.require(known.front().name);
  }
  LabelTable data(std::move(table), predictor.space(), labels);
  fill_resolutions(data.subjects, predictor.info().resolution);
  return data;
}

SavedSplit read_saved_split(const RunFolder& folder, const Predictor& predictor) {
  LabelTable data = labels_for_run(read_csv(folder.split(), {"arch"}), predictor);
  Split split{folder.identity().value("held_out_by", ""), parse_parts(data.table)};
  return {std::move(data), std::move(split)};
}

std::vector<Evaluation> assess(Predictor& predictor, const LabelTable& data, const Indices& rows,
                               const SavedSplit* learned, const ContextChoice& choice, std::uint64_t seed) {
  Inference inference(predictor, data.table, data.subjects, choice);
  const auto baselines = baseline_inputs(predictor.space());
  std::vector<Evaluation> evaluations;
  for (std::size_t index = 0; index < data.labels.size(); ++index) {
    const LabelSpec& label = data.labels[index];
    const bool takes_task = predictor.info().heads[predictor.info().heads_of(label.name).front()].takes_task;
    const std::string& chosen = label.per == Context::task ? choice.task : choice.hardware;
    HeldOut held_out{label.name, std::string(context_names[static_cast<int>(label.per)]),
                     label.better == Better::higher, label.transform == Transform::log};
    Indices first_rows;
    std::vector<double> measured;
    std::vector<const Subject*> subjects;
    std::map<Ops, std::size_t> numbers;
    std::size_t group = 0;
    const auto groups = data.observations(index, rows);
    for (const auto& [context, observations] : groups) {
      ++group;
      for (const Observation& observation : observations) {
        first_rows.push_back(observation.row);
        subjects.push_back(&data.subjects[observation.row]);
        measured.push_back(observation.value);
        held_out.groups.push_back(label.per == Context::none || chosen.empty() ? context : chosen);
        // Rows of one task share its error. Otherwise those of one architecture do.
        const std::size_t number = numbers.try_emplace(subjects.back()->architecture.ops, numbers.size()).first->second;
        held_out.clusters.push_back(takes_task && groups.size() >= 5 ? group : number);
      }
    }
    if (first_rows.empty()) continue;
    for (const Estimate& estimate : inference.predict_rows(label, first_rows)) {
      held_out.model.add(measured[held_out.model.size()], estimate.value, estimate.low, estimate.high);
    }
    for (const auto& [name, inputs] : baselines) {
      if (learned == nullptr || (name == "classes_macs" && (!takes_task || subjects.front()->classes.empty())))
        continue;
      auto predicted = predict_baseline(inputs, *learned, label, takes_task, held_out, subjects);
      if (!predicted.empty()) held_out.baselines[name] = std::move(predicted);
    }
    evaluations.push_back(evaluate(std::move(held_out), seed));
  }
  return evaluations;
}

Json describe_metrics(const std::vector<Evaluation>& evaluations) {
  Json result{{"format", "archcast-metrics"}, {"version", run_version}, {"labels", Json::object()}};
  for (const Evaluation& evaluation : evaluations)
    result[evaluation.rows.kind][evaluation.rows.label] = describe(evaluation);
  return result;
}

}  // namespace archcast
