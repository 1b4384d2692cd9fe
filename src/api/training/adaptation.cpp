#include "api/training/adaptation.hpp"

#include <algorithm>
#include <optional>

#include "api/config/config.hpp"
#include "api/run/reading.hpp"
#include "api/training/timed_parts.hpp"
#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "data/stated_costs.hpp"
#include "data/variable_columns.hpp"
#include "model/distilling.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

/// Gives every row the names that the caller chooses.
void name_contexts(data::Frame& table, const ContextChoice& choice) {
  for (const auto& [header, name] : {std::pair("task", choice.task), {"hardware", choice.hardware}}) {
    if (name.empty()) continue;
    const auto column = table.find(header);
    if (column && std::ranges::any_of(table.cells(*column),
                                      [&](const Value& cell) { return cell.text() != table.text(0, column); }))
      fail("{}: its rows are of several kinds of {}, and {} would give them one name", table.name(), header,
           option_name(header));
    table.fill_column(header, name);
  }
}

/// A run whose labels depend on nothing but the architecture has no place for a new context. This makes them depend on
/// the hardware if the new rows name that, and otherwise on the task. What the run knew stays as the one with no name.
void make_room_for_context(model::Predictor& predictor, const data::Frame& table, const ContextChoice& choice) {
  if (!std::ranges::all_of(predictor.labels, [](const data::LabelSpec& label) { return label.per == data::Per::none; }))
    return;
  const bool of_hardware = !choice.hardware.empty() || (choice.task.empty() && table.find("hardware"));
  for (data::LabelSpec& label : predictor.labels) {
    if (label.name != data::failure_label && table.find(label.name))
      label.per = of_hardware ? data::Per::hardware : data::Per::task;
  }
}

/// The labels that name a new context. If the table names neither hardware nor a task, it gets its file's name for
/// both.
data::Dataset rows_to_adapt_to(data::Frame& table, const model::Predictor& predictor, const AdaptRequest& options) {
  keep_whole_trials(predictor, table, options.runner);
  // Without the outputs, a folder's images are read even if an earlier adaptation was named after it.
  const data::Context chosen = options.context.resolve(
      model::Predictor{
          .extractor = predictor.extractor, .catalog = predictor.catalog, .task_features = predictor.task_features},
      options.runner);
  name_contexts(table, {chosen.task, chosen.hardware});
  for (const auto& [name, value] : chosen.description) table.fill_column(name, value);
  data::Dataset dataset = dataset_for(predictor, table, options.runner);
  const std::vector<data::LabelSpec> all_labels = dataset.labels;
  for (std::size_t label = dataset.labels.size(); label-- > 0;) {
    const auto contexts = dataset.observations(label, dataset.all_rows());
    dataset.check_contexts(label);
    if (!contexts.empty() && !contexts.contains("")) continue;
    dataset.labels.erase(dataset.labels.begin() + label);
    dataset.values.erase(dataset.values.begin() + label);
  }

  if (dataset.labels.empty()) {
    for (const data::LabelSpec& label : all_labels) {
      if (label.per != data::Per::none)
        table.fill_column(data::noun_of(label.per), options.table.path().stem().string());
    }
    dataset = dataset_for(predictor, table, {});
  }
  for (data::Subject& subject : dataset.subjects) {
    if (chosen.images) subject.context.images = chosen.images;
  }
  data::check_conditions(table, dataset, options.runner);
  data::check_stated_costs(table, dataset.subjects, *predictor.space, options.runner);
  if (table.find("split")) dataset.split.parts = data::parse_parts(table);
  return dataset;
}

/// Adds the timed operators, layers, blocks and networks.
void add_timed_parts(data::Dataset& dataset, data::Database database, const AdaptRequest& options) {
  for (const auto& [name, member] : data::database_tables) {
    data::Frame& table = database.*member;
    if (table.empty()) continue;
    if (!table.find("hardware")) table.fill_column("hardware", options.table.path().stem().string());
    name_contexts(table, options.context);
  }
  if (!dataset.space->has_points()) return add_operator_timings(dataset, std::move(database), options.runner);
  if (data::row_count(database) == 0) return;
  for (const data::Level level : data::levels) data::separate_profile_conditions(database.*data::table_of(level).table);
  const data::Profile profile(std::move(database));
  dataset.measurement_split = data::split_profile(profile, {.test = 0, .valid = 0}, options.seed, true);
  dataset.measurements = profile.rows;
}

/// The sibling of the run's space that the caller, the store or a column of widths names, if any does.
std::optional<space::SpaceSpec> stated_sibling(const space::Space& own, const data::Database& database,
                                               const AdaptRequest& options) {
  if (!options.space.empty()) {
    space::SpaceSpec named = parse_space(options.space);
    if (named == own.spec()) return std::nullopt;
    if (!model::are_siblings(own.spec(), named))
      fail("{} {}: the run is of {}, and can only be carried over between the widths of ofa-mbv3", option_name("space"),
           options.space, own.name());
    return named;
  }
  const data::Frame& table = database.labels;
  for (const space::SpaceSpec& sibling : space::other_widths({own.spec().name})) {
    if (database.space && database.space->is_kind_of(sibling)) return sibling;
    for (std::size_t column = 0; column < table.keys().size() && !table.empty(); ++column) {
      if (space::names_width(table.keys()[column]) &&
          parse_number(table.text(0, column)) == space::make_space(sibling)->shape().width)
        return sibling;
    }
  }
  return std::nullopt;
}

}  // namespace

AdaptedRun adapt(const Run& run, const AdaptRequest& options) {
  model::Predictor predictor = run.predictor;
  AdaptedRun adapted{.run = run};
  const Runner& runner = options.runner;
  run.require_outputs();
  data::Database database =
      read_for_run({options.table}, run.identity, predictor, options.read, runner, Siblings::allowed);
  if (const auto sibling = stated_sibling(*predictor.space, database, options)) {
    if (database.labels.empty()) fail("{}: another width needs a table of architectures", options.table.name());
    runner.note("carrying the run over from {} to {}", predictor.space->name(), sibling->name);
    predictor = model::sources_for_sibling(predictor, space::make_space(*sibling), database.labels.keys(), options.seed,
                                           runner);
    adapted = {.of_sibling = true};
  }
  data::Frame table = std::exchange(database.labels, {});
  if (predictor.space->has_points() && !table.empty()) make_room_for_context(predictor, table, options.context);
  adapted.dataset = table.empty() ? data::Dataset{.space = predictor.space, .name = options.table.name()}
                                  : rows_to_adapt_to(table, predictor, options);
  add_timed_parts(adapted.dataset, std::move(database), options);

  model::Adaptation adaptation = model::adapt(predictor, adapted.dataset, {options.update, options.seed}, runner);
  adapted.added = std::move(adaptation.added);
  adapted.run.predictor = std::move(adaptation.predictor);
  adapted.run.name = unsaved_name;
  adapted.run.identity["adapted to"].push_back(options.table.path().filename().string());
  adapted.run.rows.add_architectures(table, adapted.dataset);
  adapted.run.keep_used_columns();
  return adapted;
}

std::string describe_added(const model::AddedContext& added) {
  return fmt::format("Added {} on {} from {}. Most alike: {} (correlation {:.3f}).", added.label.name,
                     excerpt(added.context), count_of(added.rows, "row"),
                     added.most_alike.empty() ? "the run's own" : added.most_alike, added.correlation);
}

}  // namespace archcast::api
