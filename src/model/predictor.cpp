#include "model/predictor.hpp"

#include <map>

#include "data/dataset.hpp"
#include "model/prediction_warnings.hpp"
#include "model/routing.hpp"
#include "model/score_model.hpp"

namespace archcast::model {
namespace {

/// For each label, the output that a row needs. Null where it gets no estimate.
using Route = std::vector<const Output*>;

/// So many rows' features are in memory at once.
constexpr std::size_t batch_rows = 4096;

/// Predicts the subjects at `rows` with each output of the route. The result is [output][position in rows].
std::vector<data::Estimates> follow_route(const Predictor& predictor, Router& router, const Route& route,
                                          std::span<const data::Subject> subjects, const Indices& rows,
                                          const Runner& runner, const data::RowPlace& place,
                                          PredictionWarnings& warnings) {
  const bool needs_tasks =
      std::ranges::any_of(route, [](const Output* output) { return output != nullptr && output->any_task; });
  std::vector<data::Estimates> result(route.size(), data::Estimates(rows.size()));
  Progress progress(runner, "predicting", rows.size());
  for (std::size_t first = 0; first < rows.size(); first += batch_rows) {
    runner.throw_if_cancelled();
    std::vector<space::Architecture> architectures;
    std::vector<const TaskCode*> tasks;
    for (const std::size_t row : std::span(rows).subspan(first, std::min(batch_rows, rows.size() - first))) {
      architectures.push_back(subjects[row].architecture);
      if (needs_tasks)
        tasks.push_back(
            with_place([&] { return place(row); }, [&] { return &router.task_code(subjects[row].context); }));
    }
    Batch batch(predictor.features, architectures, tasks, runner);
    for (std::size_t at = 0; at < route.size(); ++at) {
      if (route[at] == nullptr) continue;
      data::Estimates estimates = route[at]->predict(batch);
      warnings.review(*route[at], batch, subjects, std::span(rows).subspan(first, estimates.size()), estimates);
      std::ranges::copy(estimates, result[at].begin() + first);
    }
    progress.update(first + architectures.size());
  }
  return result;
}

/// Throws a UserError for a context that no label knows, or if the route leads to no output at all.
Route find_route(Router& router, const std::vector<data::LabelSpec>& labels, const data::Context& context,
                 Input input) {
  Route route;
  for (const data::LabelSpec& label : labels) {
    const std::string& name = context.name(label.per);
    // Another label can know a hardware that this one does not.
    if (route.emplace_back(router.find(label, context, input)) == nullptr && !name.empty() &&
        !router.knows(name, input))
      fail("unknown {} {}; this run knows {}", data::noun_of(label.per), excerpt(name),
           router.known_contexts(label, input));
  }
  const data::LabelSpec& first = labels.front();
  const bool leads_nowhere = std::ranges::count(route, nullptr) == route.size();
  if (leads_nowhere && input == Input::architectures && router.has_conditions(first, context.name(first.per)))
    fail("{} was learned under several conditions, and this row states {}; this run knows {}",
         excerpt(context.name(first.per)), context.conditions.empty() ? "none" : context.conditions,
         router.known_contexts(first, input));
  if (leads_nowhere && (input == Input::architectures || context.hardware.empty()))
    fail(R"({0} needs a {1}; give {2} or a "{1}" column: {3})", first.name, data::noun_of(first.per),
         option_name(data::noun_of(first.per)), router.known_contexts(first, input));
  return route;
}

const Output* find_new_task_output(const std::vector<Output>& outputs, const std::string& label, bool any_task) {
  const auto found = std::ranges::find_if(outputs, [&](const Output& output) {
    return output.label == label && output.origin == Origin::shared && output.any_task == any_task;
  });
  return found == outputs.end() ? nullptr : &*found;
}

void warn_of_unseen_layers(const data::Estimates& estimates, const Runner& runner, const data::RowPlace& place) {
  const auto first = std::ranges::find(estimates, true, &data::Estimate::outside);
  if (first == estimates.end()) return;
  runner.warn(
      "{}: a layer here lies outside the kinds and sizes that were measured on its hardware, so its cost is "
      "extrapolated ({})",
      place(first - estimates.begin()),
      count_of(std::ranges::count(estimates, true, &data::Estimate::outside), "such row"));
}

}  // namespace

Predictor Predictor::for_space(const space::SpacePtr& space, std::vector<KnownFeature> known, bool of_graphs) {
  return {
      .space = space,
      .features = {std::make_shared<StructureFeatures>(space, space->feature_tables(), std::move(known), of_graphs)},
      .usual_numbers = space->usual_numbers()};
}

Predictor Predictor::in_space(const space::SpacePtr& other) const {
  Predictor result = *this;
  if (other == space) return result;
  const StructureFeatures& own = *features.structure;
  result.space = other;
  result.features.structure = std::make_shared<StructureFeatures>(other, own.tables(), own.known(), own.of_graphs());
  if (score_model) {
    const auto moved = std::make_shared<ScoreModel>(*score_model);
    moved->info.space = other;
    result.score_model = moved;
  }
  return result;
}

bool Predictor::needs_built_graphs() const {
  return space->built_graphs() != nullptr && std::ranges::any_of(outputs, [&](const Output& output) {
           return features.structure->of_graphs() || output.regressor->reads_graphs();
         });
}

void Predictor::keep_usual_numbers_within(const space::Grids& seen) {
  for (std::size_t variable = 0; variable < seen.size(); ++variable) {
    const std::vector<double>& values = seen[variable];
    if (usual_numbers[variable] < values.front() || usual_numbers[variable] > values.back())
      usual_numbers[variable] = values[values.size() / 2];
  }
}

const data::LabelSpec* Predictor::find_label(const std::string& name) const {
  const auto found = std::ranges::find(labels, name, &data::LabelSpec::name);
  return found == labels.end() ? nullptr : &*found;
}

std::vector<const Output*> Predictor::outputs_of(const std::string& label, Input input) const {
  std::vector<const Output*> found;
  for (const Output& output : outputs) {
    // For layers, an output that was replaced by one for architectures alone still stands.
    const auto has_successor = [&] {
      return std::ranges::any_of(std::span(&output + 1, outputs.data() + outputs.size()), [&](const Output& later) {
        return later.label == label && later.context == output.context && later.regressor->takes(input);
      });
    };
    const bool current = !output.source_only || (input == Input::layers && !has_successor());
    if (output.label == label && current && output.origin != Origin::shared && output.regressor->takes(input))
      found.push_back(&output);
  }
  return found;
}

const Output* Predictor::shared_output(const std::string& label) const {
  return find_new_task_output(outputs, label, /*any_task=*/false);
}

const Output* Predictor::described_output(const std::string& label) const {
  return find_new_task_output(outputs, label, /*any_task=*/true);
}

Strings Predictor::feature_columns() const {
  Strings columns = features.structure->known_names();
  std::ranges::copy(task_features.names(), std::back_inserter(columns));
  return columns;
}

Strings Predictor::quality_warnings() const {
  Strings found;
  for (const Output& output : outputs) {
    if (!output.source_only && output.verdict != Verdict::useful) found.push_back(output.quality_warning());
  }
  return found;
}

Strings Predictor::layer_labels() const {
  Strings found;
  for (const auto label : data::profile_labels) {
    if (!outputs_of(std::string(label), Input::layers).empty()) found.emplace_back(label);
  }
  return found;
}

Predictions Predictor::predict(std::span<const data::Subject> subjects, const Runner& runner,
                               const data::RowPlace& place) const {
  if (labels.empty()) fail("this run predicts nothing for architectures");

  // Rows that need the same outputs share their features.
  Router router(*this, runner);
  std::map<Route, Indices> groups;
  Indices* group = nullptr;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    if (group == nullptr || subjects[row].context != subjects[row - 1].context)
      group =
          &groups[with_place([&] { return place(row); },
                             [&] { return find_route(router, labels, subjects[row].context, Input::architectures); })];
    group->push_back(row);
  }
  if (needs_built_graphs()) {
    const std::vector<bool> has_graph = space->prepare_graphs(data::architectures_of(subjects), runner);
    if (!subjects.empty() && std::ranges::count(has_graph, true) == 0) fail("{}: no row has a network", place(0));
    for (auto& [route, rows] : groups) std::erase_if(rows, [&](std::size_t row) { return !has_graph[row]; });
  }

  Predictions result{.estimates = std::vector(labels.size(), data::Estimates(subjects.size()))};
  Indices blank(labels.size());
  PredictionWarnings warnings;
  for (const auto& [route, rows] : groups) {
    const auto estimates = follow_route(*this, router, route, subjects, rows, runner, place, warnings);
    for (std::size_t label = 0; label < labels.size(); ++label) {
      if (route[label] == nullptr) blank[label] += rows.size();
      for (std::size_t at = 0; at < rows.size(); ++at) result.estimates[label][rows[at]] = estimates[label][at];
    }
  }

  warnings.warn(subjects.size(), place, runner);
  for (std::size_t at = 0; at < labels.size(); ++at) {
    const data::LabelSpec& label = labels[at];
    result.labels.push_back(label.name);

    if (blank[at] == 0) continue;
    runner.warn("{} is left blank in {} with no {} for it; {} takes {}", label.name, count_of(blank[at], "row"),
                data::noun_of(label.per), option_name(data::noun_of(label.per)), router.known_contexts(label));
  }
  return result;
}

Predictions Predictor::predict(std::span<const space::Architecture> architectures, const data::Context& context,
                               const Runner& runner) const {
  check_chosen_context(*this, context);
  std::vector<data::Subject> subjects;
  for (const space::Architecture& architecture : architectures) subjects.push_back({architecture, context});
  data::fill_unstated(subjects, usual_numbers);
  return predict(subjects, runner);
}

Predictions Predictor::predict(std::span<const data::Measurement> layer_lists, const Strings& wanted,
                               const Runner& runner, const data::RowPlace& place) const {
  if (layer_labels().empty()) fail("this run has no layer model; train one with configs/layers.yaml");
  std::vector<data::LabelSpec> specs;
  for (const std::string& name : wanted) specs.push_back(layer_label(name));

  Router router(*this, runner);
  std::map<Route, Indices> groups;
  for (std::size_t row = 0; row < layer_lists.size(); ++row)
    groups[with_place([&] { return place(row); },
                      [&] { return find_route(router, specs, router.context_of(layer_lists[row]), Input::layers); })]
        .push_back(row);

  Predictions result{wanted, std::vector(wanted.size(), data::Estimates(layer_lists.size()))};
  for (const auto& [route, rows] : groups) {
    std::vector<data::Measurement> members;
    for (const std::size_t row : rows) members.push_back(layer_lists[row]);
    Batch batch(features, members, runner);
    for (std::size_t label = 0; label < route.size(); ++label) {
      if (route[label] == nullptr) continue;
      const data::Estimates estimates = route[label]->regressor->predict(batch);
      for (std::size_t at = 0; at < rows.size(); ++at) result.estimates[label][rows[at]] = estimates[at];
    }
  }
  const auto has_unseen = [](const data::Estimates& column) {
    return std::ranges::any_of(column, &data::Estimate::outside);
  };
  if (const auto column = std::ranges::find_if(result.estimates, has_unseen); column != result.estimates.end())
    warn_of_unseen_layers(*column, runner, place);
  return result;
}

data::Estimates Predictor::predict_label(const data::LabelSpec& label, std::span<const data::Subject> subjects,
                                         const Runner& runner, const data::RowPlace& place) const {
  Router router(*this, runner);
  std::map<const Output*, Indices> groups;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const data::Context& context = subjects[row].context;
    if (context.name(label.per).empty())
      with_place([&] { return place(row); }, [&] { router.require(label, context); });
    groups[router.find(label, context)].push_back(row);
  }

  const Output* shared = shared_output(label.name);
  const Route for_unknown = shared != nullptr ? Route{shared} : outputs_of(label.name);
  data::Estimates result(subjects.size());
  PredictionWarnings warnings;
  for (const auto& [output, group] : groups) {
    if (output == nullptr) {
      runner.warn("{0}: the {1} {2} was not learned from, so its {3} is taken to be {4} ({5})", place(group.front()),
                  data::noun_of(label.per), excerpt(subjects[group.front()].context.name(label.per)), label.name,
                  shared != nullptr ? "the ranking that the known tasks share"
                                    : "the mean over the known " + data::noun_of(label.per),
                  count_of(group.size(), "such row"));
    }
    const auto by_output = follow_route(*this, router, output == nullptr ? for_unknown : Route{output}, subjects, group,
                                        runner, place, warnings);
    for (std::size_t at = 0; at < group.size(); ++at) {
      data::Estimate& pooled = result[group[at]] = {0, INFINITY, -INFINITY};
      for (const data::Estimates& estimates : by_output)
        pooled = {pooled.value + (estimates[at].value / by_output.size()), std::min(pooled.low, estimates[at].low),
                  std::max(pooled.high, estimates[at].high), output == nullptr || estimates[at].outside};
    }
  }
  warnings.warn(subjects.size(), place, runner);
  return result;
}

}  // namespace archcast::model
