#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/run/reading.hpp"
#include "api/training/adaptation.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_results.hpp"
#include "eval/evaluate.hpp"
#include "model/adapt.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

struct AdaptArguments : api::AdaptRequest {
  Path run;
  Path out;
};

/// Adds what adapting found out about a context to the report, and returns it as JSON.
Json report_context(const model::AddedContext& added, const data::Dataset& dataset, std::uint64_t seed,
                    report::RunReport& report) {
  const data::LabelSpec& label = added.label;
  report.facts.push_back(api::describe_added(added));
  Strings outliers;
  for (const std::size_t row : added.outliers) outliers.push_back(dataset.place(row));
  Json result{{"label", label.name},     {data::noun_of(label.per), added.context}, {"rows", added.rows},
              {"outliers", outliers},    {"most_alike", added.most_alike},          {"correlation", added.correlation},
              {"leave_one_out", nullptr}};
  if (added.left_out.empty()) return result;

  eval::HeldOut rows{label.name, data::noun_of(label.per), label.likely_direction(),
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
      "Leaving {} out at a time: MAPE {}%, RMSE {}, Spearman {}. {}",
      !dataset.space->has_points() || !dataset.measurements.empty() ? "a few" : "one",
      report::figure(scores.of(eval::Metric::mape)), report::figure(scores.of(eval::Metric::rmse)),
      report::figure(scores.of(eval::Metric::spearman)),
      knows_coverage ? fmt::format("The 90% intervals cover {:.0f}%.", 100 * scores.of(eval::Metric::coverage))
                     : "So few rows make these figures rough, and they hold only for rows like them."));
  result["leave_one_out"] = left_out_scores;
  return result;
}

/// Writes a new run that also knows each hardware or task in the table.
Outcome adapt_run(const AdaptArguments& options) {
  const Runner& runner = options.runner;
  const api::AdaptedRun adapted = api::adapt(api::Run::load(options.run, runner), options);
  const data::Dataset& dataset = adapted.dataset;
  const auto held_out =
      eval::evaluate(adapted.run.predictor, dataset,
                     {.rows = eval::EvaluatedRows::test, .learned = &dataset, .seed = options.seed}, runner);

  report::RunReport report{.title = "archcast adaptation to " + options.table.path().filename().string(),
                           .judged = "Left out in turn"};
  Outcome outcome{.json = eval::describe_metrics(held_out)};
  for (const model::AddedContext& added : adapted.added)
    outcome.json["adapted"].push_back(report_context(added, dataset, options.seed, report));

  // Test rows, where the table has any, judge better than rows that were left out in turn.
  if (!held_out.empty()) std::tie(report.evaluations, report.judged) = std::pair(held_out, "Held out");
  report.assessments = report::assess(report.evaluations, adapted.run.predictor);

  write_folder_atomically(options.out, [&](const Path& temporary) {
    const api::RunFolder folder = api::RunFolder::claim(temporary, adapted.run.identity, false);
    if (api::RunFolder::is_run(options.run) && !adapted.of_sibling)
      folder.copy_training_from(api::RunFolder::open(options.run));
    adapted.run.write_models(folder);
    adapted.run.rows.write(temporary);
    write_file(folder.metrics(), dump(outcome.json) + '\n');
    write_file(folder.report(), report::render_html(report));
  });

  outcome.json["run"] = options.out.string();
  outcome.text = report::render_text(report.assessments) + join(report.facts, "\n") + "\n\n" +
                 report::summarise(held_out, false) + list_run_files(options.out);
  return outcome;
}

}  // namespace

void add_adapt(CLI::App& app) {
  const Command command(app, "adapt", "Add new hardware or a new task from a few measurements",
                        "adapt runs/mine phone.csv --out runs/phone", adapt_run);
  AdaptArguments& options = command.options();
  command.need_run();
  command.need("TABLE", options.table, "Three measurements or more");
  command.need_output(OutputKind{}, "The new run folder");
  command.take("--hardware", options.context.hardware,
               "The new hardware's name (default: the table's column, or its file name)");
  command.take("--task", options.context.task, "The new task's name (default: the same)");
  command.take("--space", options.space, "The table's space, if it is another OFA width than the run's");
  command.app().add_flag("--update", options.update, "Allow replacing hardware or a task that the run already knows");
  command.take_columns(options.read);
  command.take_network();
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

}  // namespace archcast::cli
