#include "cli/commands/adapt.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/onnx_runs.hpp"
#include "api/saved_run.hpp"
#include "cli/commands/run_results.hpp"
#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "data/stated_costs.hpp"
#include "data/variable_columns.hpp"
#include "eval/evaluate.hpp"
#include "io/csv.hpp"
#include "model/adapt.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

/// Gives every row the names that the flags choose.
void name_contexts(data::Table& table, const ContextChoice& choice) {
  for (const auto& [header, name] : {std::pair("task", choice.task), {"hardware", choice.hardware}}) {
    if (name.empty()) continue;
    const auto column = table.find(header);
    if (column &&
        std::ranges::any_of(table.cells(*column), [&](const auto& cell) { return cell != table.text(0, column); }))
      fail("{0}: its rows are of several kinds of {1}, and --{1} would give them one name", table.name(), header);
    table.set_column(header, Strings(table.rows(), name));
  }
}

/// A run whose labels depend on nothing but the architecture has no place for a new context. This makes them depend on
/// the hardware if the new rows name that, and otherwise on the task. What the run knew stays as the one with no name.
void make_room_for_context(model::Predictor& predictor, const data::Table& table, const ContextChoice& choice) {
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
data::Dataset rows_to_adapt_to(data::Table& table, const model::Predictor& predictor, const AdaptArguments& options) {
  api::drop_partial_trials(predictor, table, options.runner);
  name_contexts(table, options.context);
  data::Dataset dataset = api::dataset_for(predictor, table, options.runner);
  const std::vector<data::LabelSpec> all_labels = dataset.labels;
  for (std::size_t label = dataset.labels.size(); label-- > 0;) {
    const auto contexts = dataset.observations(label, dataset.all_rows());
    if (!contexts.empty() && !contexts.contains("")) continue;
    dataset.labels.erase(dataset.labels.begin() + label);
    dataset.values.erase(dataset.values.begin() + label);
  }

  if (dataset.labels.empty()) {
    for (const data::LabelSpec& label : all_labels) {
      if (label.per != data::Per::none)
        table.set_column(data::noun_of(label.per), Strings(table.rows(), options.table.stem().string()));
    }
    dataset = api::dataset_for(predictor, table, {});
  }
  data::check_conditions(table, dataset, options.runner);
  data::check_stated_costs(table, dataset.subjects, *predictor.space, options.runner);
  if (table.find("split")) dataset.split.parts = data::parse_parts(table);
  return dataset;
}

/// A run of ONNX files also adapts to timed operators and layers.
void add_profiles(data::Dataset& dataset, data::Database database, const AdaptArguments& options) {
  for (const auto& [name, member] : data::database_tables) {
    data::Table& table = database.*member;
    if (table.empty()) continue;
    if (!table.find("hardware")) table.set_column("hardware", Strings(table.rows(), options.table.stem().string()));
    name_contexts(table, options.context);
  }
  api::add_operator_timings(dataset, std::move(database), options.runner);
}

/// Adds what adapting found out about a context to the report, and returns it as JSON.
Json report_context(const model::AddedContext& added, const data::Dataset& dataset, std::uint64_t seed,
                    report::RunReport& report) {
  const data::LabelSpec& label = added.label;
  report.facts.push_back(fmt::format("Added {} on {} from {}. Most alike: {} (correlation {:.3f}).", label.name,
                                     excerpt(added.context), count_of(added.rows - added.outliers.size(), "row"),
                                     added.most_alike.empty() ? "the run's own" : added.most_alike, added.correlation));
  Strings outliers;
  for (const std::size_t row : added.outliers) outliers.push_back(dataset.place(row));
  Json result{{"label", label.name},     {data::noun_of(label.per), added.context}, {"rows", added.rows},
              {"outliers", outliers},    {"most_alike", added.most_alike},          {"correlation", added.correlation},
              {"leave_one_out", nullptr}};
  if (added.left_out.empty()) return result;

  eval::HeldOut rows{label.name, data::noun_of(label.per), label.better == data::Better::higher,
                     label.transform == data::Transform::log,
                     eval::ScoredRows::of(added.left_out_labels, added.left_out)};
  rows.groups.assign(rows.model.size(), added.context);
  for (std::size_t row = 0; row < rows.model.size(); ++row) rows.clusters.push_back(row);
  const eval::Evaluation& left_out = report.evaluations.emplace_back(eval::score_held_out(std::move(rows), seed));
  const eval::Scores& scores = left_out.overall.model;
  const bool knows_coverage = left_out.overall.rows >= eval::fewest_rows_for_coverage;
  Json left_out_scores = eval::describe(left_out)["overall"]["model"];
  if (!knows_coverage) left_out_scores["coverage"] = nullptr;
  report.facts.push_back(fmt::format(
      "Leaving {} out at a time: MAPE {}%, RMSE {}, Spearman {}. {}", dataset.space->has_files() ? "a few" : "one",
      report::figure(scores.of(eval::Metric::mape)), report::figure(scores.of(eval::Metric::rmse)),
      report::figure(scores.of(eval::Metric::spearman)),
      knows_coverage ? fmt::format("The 90% intervals cover {:.0f}%.", 100 * scores.of(eval::Metric::coverage))
                     : "So few rows make these figures rough, and they hold only for rows like them."));
  result["leave_one_out"] = left_out_scores;
  return result;
}

/// Writes the old run's rows, less the labels of contexts that were updated, and then the new ones.
void write_joined_split(const api::RunFolder& folder, const std::optional<api::RunFolder>& old,
                        const data::Table& table, const data::Dataset& dataset) {
  data::Table all =
      old && std::filesystem::exists(old->split()) ? io::read_csv(old->split(), {"split"}) : data::Table();
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    const auto updated = dataset.observations(label, dataset.split.learned());
    const auto column = all.find(dataset.labels[label].name);
    const auto context = all.find(data::noun_of(dataset.labels[label].per));
    for (std::size_t row = 0; column && row < all.rows(); ++row) {
      if (updated.contains(all.text(row, context))) all.set(row, *column, "");
    }
  }

  data::Table rows = data::canonical_table(table, dataset);
  for (std::size_t column = rows.keys().size(); column-- > 0;) {
    const std::string& key = rows.keys()[column];
    const bool is_input = position(dataset.features, key) ||
                          (dataset.space->as_columns() != nullptr && key.starts_with(data::variable_prefix));
    if (!position(data::subject_columns(), key) && !dataset.find_label(key) && !is_input) rows.remove_column(column);
  }
  data::set_parts(rows, dataset.split.parts);
  if (dataset.space->has_files()) {
    for (const auto& [name, text] : api::keep_graphs(rows, dataset)) write_file(folder.path() / name, text);
  }
  if (!rows.empty()) all.append(rows);
  if (!all.empty()) io::write_csv(folder.split(), all);
}

}  // namespace

Outcome adapt_run(const AdaptArguments& options) {
  const Runner& runner = options.runner;
  model::Predictor predictor = api::load_predictor(options.run, runner);
  require_outputs(predictor, options.run);
  data::Database database = api::read_for_run({options.table}, options.run, predictor, options.read, runner);
  data::Table table = std::exchange(database.labels, {});
  const bool has_files = predictor.space->has_files();
  if (!has_files) make_room_for_context(predictor, table, options.context);
  if (table.empty() && !has_files) fail("{}: adapt takes a table of architectures", options.table.string());
  data::Dataset dataset = table.empty() ? data::Dataset{.space = predictor.space, .name = options.table.string()}
                                        : rows_to_adapt_to(table, predictor, options);
  if (has_files) add_profiles(dataset, std::move(database), options);

  const model::Adaptation adapted = model::adapt(predictor, dataset, {options.update, options.seed}, runner);
  const auto held_out =
      eval::evaluate(adapted.predictor, dataset,
                     {.rows = eval::EvaluatedRows::test, .learned = &dataset, .seed = options.seed}, runner);

  report::RunReport report{.title = "archcast adaptation to " + options.table.filename().string(),
                           .judged = "Left out one at a time"};
  Outcome outcome{.json = eval::describe_metrics(held_out)};
  for (const model::AddedContext& added : adapted.added)
    outcome.json["adapted"].push_back(report_context(added, dataset, options.seed, report));

  const auto old =
      api::RunFolder::is_run(options.run) ? std::optional(api::RunFolder::open(options.run)) : std::nullopt;
  Json identity = old ? old->identity() : Json::object();
  identity["adapted to"].push_back(options.table.filename().string());
  write_folder_atomically(options.out, [&](const Path& temporary) {
    const api::RunFolder folder = api::RunFolder::claim(temporary, identity, false);
    if (old) folder.copy_training_from(*old);
    api::save_models(folder, adapted.predictor);
    write_joined_split(folder, old, table, dataset);
    write_file(folder.metrics(), dump(outcome.json) + '\n');
    write_file(folder.report(), report::render_html(report));
  });

  outcome.json["run"] = options.out.string();
  outcome.text = join(report.facts, "\n") + '\n' + report::summarise(held_out, false) + list_run_files(options.out);
  return outcome;
}

}  // namespace archcast::cli
