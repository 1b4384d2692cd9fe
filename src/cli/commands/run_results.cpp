#include "cli/commands/run_results.hpp"

#include "api/backend.hpp"
#include "api/run/reading.hpp"
#include "api/training/fewer_labels.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "core/version.hpp"
#include "report/chart.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

Json describe_split(const data::Split& split) {
  Json result{{"by", split.by}};
  for (std::size_t part = 0; part < data::part_names.size(); ++part)
    result[data::part_names[part]] = split.rows(static_cast<data::Part>(part)).size();
  return result;
}

std::string split_in_words(const data::Split& split, std::string_view what) {
  const std::size_t test = split.rows(data::Part::test).size();
  return fmt::format(
      "Learned from {} of {} ({} for validation), and held out {}.", count_of(split.learned().size(), "row"), what,
      split.rows(data::Part::valid).size(),
      test == 0 ? "none" : fmt::format("{}, split by {}", test, split.by == "table" ? "the table's column" : split.by));
}

std::vector<report::Chart> learning_curves(const api::RunFolder& folder) {
  std::vector<report::Chart> charts;
  for (const auto& [stage, log] : folder.read_log()) {
    report::Series train{.name = "training", .line = true};
    report::Series valid{.name = "validation", .line = true};
    for (const model::LogEntry& entry : log) {
      train.x.push_back(entry.step);
      train.y.push_back(entry.train_loss);
      valid.y.push_back(entry.valid_loss);
    }
    valid.x = train.x;
    charts.push_back({.title = "Learning curve of the " + stage,
                      .x_label = "step",
                      .y_label = "loss",
                      .log_y = true,
                      .series = {train, valid}});
  }
  return charts;
}

/// The best accuracy under the median held-out latency, if the run predicts both.
std::string search_to_try(const model::Predictor& predictor, const Path& run,
                          const std::vector<eval::Evaluation>& evaluations) {
  const auto latency = std::ranges::find_if(evaluations, [](const eval::Evaluation& one) {
    return one.rows.kind == "labels" && one.rows.label == data::latency_label;
  });
  if (!predictor.space->has_points() || latency == evaluations.end() ||
      predictor.outputs_of(data::accuracy_label).empty())
    return {};

  const model::Output& accuracy = *predictor.outputs_of(data::accuracy_label).front();
  const std::string& hardware = latency->rows.groups.front();
  const auto& classes = predictor.catalog.classes;
  const std::string task =
      accuracy.any_task && !classes.empty()
          ? join({classes.begin(), classes.begin() + std::min<std::ptrdiff_t>(std::ssize(classes), 6)}, " ")
          : accuracy.context;
  const auto times = std::span(latency->rows.model.measured).first(std::ranges::count(latency->rows.groups, hardware));
  return fmt::format(
      "\nNow try a search:\n  {} search {} --maximize accuracy{} --limit latency_ms={:.3g}{} -n 5 -o best.csv\n",
      shell_word(program_name()), shell_word(run.string()), task.empty() ? "" : " --task " + shell_word(task),
      quantile({times.begin(), times.end()}, 0.5), hardware.empty() ? "" : " --hardware " + shell_word(hardware));
}

/// Sentences on the labels, and on what was learned from and held out.
Strings describe_training_data(const api::PreparedRun& run, const api::TrainedModels& trained) {
  const std::vector<eval::Evaluation>& evaluations = trained.evaluations;
  const data::Dataset& dataset = run.dataset;
  Strings facts;
  if (!trained.accidents.empty())
    facts.push_back(fmt::format("Found {} like failed runs; metrics.json lists them.",
                                count_of(trained.accidents.size(), "label")));
  if (!dataset.subjects.empty()) facts.push_back(split_in_words(dataset.split, "architectures"));
  if (!dataset.measurements.empty())
    facts.push_back(split_in_words(dataset.measurement_split, "layers, blocks and networks"));
  const auto is_learned = [](const data::OperatorTiming& timing) {
    return timing.part != data::Part::test && timing.part != data::Part::unused;
  };
  if (!dataset.operators.empty())
    facts.push_back(fmt::format("Learned from {} of operators and layers.",
                                count_of(std::ranges::count_if(dataset.operators, is_learned), "timing")));
  if (!facts.empty() && evaluations.empty()) facts.emplace_back("There are no held-out figures.");
  if (std::ranges::any_of(evaluations,
                          [](const eval::Evaluation& one) { return one.overall.rows < model::fewest_rows_to_judge; }))
    facts.emplace_back("So few held-out rows cannot tell whether the model has learned anything.");
  return facts;
}

}  // namespace

Outcome describe_score_loss(const model::ScoreModel& model, std::span<const space::Architecture> architectures,
                            bool held_out, std::uint64_t seed, const Runner& runner) {
  const neural::ScoreLoss loss = api::require_backend("a score model").score_loss(model, architectures, seed, runner);
  return {fmt::format("score model: loss {:.4g} on {}, against {:.4g} with independent nodes\n", loss.model,
                      count_of(architectures.size(), held_out ? "held-out architecture" : "architecture"),
                      loss.independent),
          {{"rows", architectures.size()},
           {"loss", loss.model},
           {"baselines", {{"independent", {{"loss", loss.independent}}}}}}};
}

Json describe_run_metrics(const std::vector<eval::Evaluation>& evaluations, const data::Dataset& dataset) {
  Json result = eval::describe_metrics(evaluations);
  if (!dataset.subjects.empty()) result["split"] = describe_split(dataset.split);
  if (!dataset.measurements.empty()) result["profile_split"] = describe_split(dataset.measurement_split);
  return result;
}

std::string list_run_files(const Path& run) {
  const api::RunFolder folder = api::RunFolder::open(run);
  std::string text = fmt::format("Report: {}\nModel: {}\n", folder.report().string(), folder.model_file().string());
  for (const char* stage : {model::predictor_stage, model::score_stage}) {
    if (std::filesystem::exists(folder.exported(stage)))
      text += fmt::format("Export: {}\n", folder.exported(stage).string());
  }
  return text;
}

Outcome conclude_run(const api::RunFolder& folder, const api::TrainedModels& trained, const api::PreparedRun& run,
                     const Runner& runner) {
  const auto& [trained_run, evaluations, accidents] = trained;
  const model::Predictor& predictor = trained_run.predictor;
  const data::Dataset& dataset = run.dataset;
  const std::uint64_t seed = run.config.fit.seed;
  trained_run.write_models(folder);

  Outcome outcome{.json = describe_run_metrics(evaluations, dataset)};
  for (const auto& [row, label, value] : accidents)
    outcome.json["failed"].push_back({{"place", dataset.place(row)}, {"label", label}, {"value", value}});
  const auto gains = api::measure_label_gains(run, trained, runner);
  report::RunReport report{.title = "archcast run " + std::filesystem::canonical(folder.path()).filename().string(),
                           .warnings = predictor.quality_warnings(),
                           .assessments = report::assess(evaluations, predictor, gains),
                           .facts = describe_training_data(run, trained),
                           .evaluations = evaluations,
                           .curves = learning_curves(folder),
                           .config = run.config.resolved};
  if (!report.assessments.empty() && gains.empty())
    report.facts.emplace_back("Whether more labels would help was not measured for this run; `study` shows that.");
  if (!report.facts.empty())
    outcome.text = report::render_text(report.assessments) + join(report.facts, "\n") + "\n\n" +
                   report::summarise(evaluations, false);
  if (!run.score_test_rows.empty()) {
    const Outcome loss = describe_score_loss(*predictor.score_model, run.score_test_rows, true, seed, runner);
    outcome.json["score"] = loss.json;
    report.facts.push_back(loss.text);
    outcome.text += loss.text + '\n';
  }

  for (const std::string& warning : report.warnings) {
    runner.warn("{}", warning);
    outcome.json["warnings"].push_back(warning);
  }
  write_file(folder.metrics(), dump(outcome.json) + '\n');
  report.facts.push_back(fmt::format("Seed {}, archcast {}.", seed, version()));
  write_file(folder.report(), report::render_html(report));
  outcome.text += list_run_files(folder.path()) + search_to_try(predictor, folder.path(), evaluations);
  outcome.json["run"] = folder.path().string();
  return outcome;
}

}  // namespace archcast::cli
