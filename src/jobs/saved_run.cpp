#include "jobs/saved_run.hpp"

#include <fmt/format.h>

#include "core/version.hpp"
#include "jobs/score_run.hpp"
#include "report/run_report.hpp"

namespace archcast {
namespace {

Json describe(const Split& split) {
  Json result{{"by", split.by}};
  for (std::size_t part = 0; part < part_names.size(); ++part)
    result[part_names[part]] = split.rows(static_cast<Part>(part)).size();
  return result;
}

std::string in_words(const Split& split, std::string_view what) {
  const std::size_t test = split.rows(Part::test).size();
  return fmt::format(
      "Learned from {} of {} ({} for validation), and held out {}.", count_of(split.learned().size(), "row"), what,
      split.rows(Part::valid).size(),
      test == 0 ? "none" : fmt::format("{}, split by {}", test, split.by == "table" ? "the table's column" : split.by));
}

std::vector<Chart> learning_curves(const RunFolder& folder) {
  std::vector<Chart> charts;
  for (const auto& [stage, log] : folder.read_log()) {
    Series train{.name = "training", .line = true};
    Series valid{.name = "validation", .line = true};
    for (const LogEntry& entry : log) {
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

/// For a shell.
std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-./").find(letter) != std::string_view::npos;
  };
  return std::ranges::all_of(word, plain) ? word : '\'' + replace_all(word, "'", "'\\''") + '\'';
}

/// The best accuracy under the median held-out latency, if the run predicts both.
std::string search_to_try(const Predictor& predictor, const Path& run, const std::vector<Evaluation>& evaluations) {
  const PredictorInfo& info = predictor.info();
  const auto latency = std::ranges::find_if(
      evaluations, [](const Evaluation& one) { return one.rows.kind == "labels" && one.rows.label == "latency_ms"; });
  if (latency == evaluations.end() || info.heads_of("accuracy").empty()) return {};
  const HeadInfo& accuracy = info.heads[info.heads_of("accuracy").front()];
  const std::string& hardware = latency->rows.groups.front();
  const auto& classes = info.catalog.classes;
  const std::string task =
      accuracy.takes_task
          ? join({classes.begin(), classes.begin() + std::min<std::ptrdiff_t>(std::ssize(classes), 6)}, " ")
          : accuracy.context;
  const auto times = std::span(latency->rows.model.measured).first(std::ranges::count(latency->rows.groups, hardware));
  return fmt::format(
      "\nNow try a search:\n  {} search {} --maximize accuracy{} --limit latency_ms={:.3g}{} -n 5 -o best.csv\n",
      program_name(), shell_word(run.string()), task.empty() ? "" : " --task " + shell_word(task),
      quantile({times.begin(), times.end()}, 0.5), hardware.empty() ? "" : " --hardware " + shell_word(hardware));
}

/// Adds the score model's loss, if the run has one.
Outcome write_results(const RunFolder& folder, Strings facts, const std::vector<Evaluation>& evaluations, Json metrics,
                      const ComputeOptions& compute, std::uint64_t seed) {
  std::string text = facts.empty() ? "" : join(facts, "\n") + '\n' + summarise(evaluations, false) + '\n';
  if (std::filesystem::exists(folder.exported("score"))) {
    if (const auto score = judge_score_model(folder.path(), {}, compute, seed)) {
      metrics["score"] = score->json;
      facts.push_back(score->text);
      text += score->text + '\n';
    }
  }
  write_file(folder.metrics(), dump(metrics) + '\n');
  facts.insert(facts.begin(), fmt::format("Seed {}, archcast {}.", seed, version()));
  const std::string config = std::filesystem::exists(folder.config()) ? read_file(folder.config()) : "";
  write_file(folder.report(),
             render_html({"archcast run " + std::filesystem::canonical(folder.path()).filename().string(), facts,
                          evaluations, learning_curves(folder), config}));
  text += fmt::format("Report: {}\n", folder.report().string());
  for (const Path& file : RunFolder::find_exports(folder.path())) text += fmt::format("Export: {}\n", file.string());
  metrics["run"] = folder.path().string();
  return {text, metrics};
}

}  // namespace

SavedRun::SavedRun(const Path& run, ComputeOptions options)
    : path(run), compute(std::move(options)), predictor(RunFolder::find_export(run), compute) {
  if (!std::filesystem::exists(run / "run.json")) return;
  folder = RunFolder::open(run);
  if (std::filesystem::exists(folder->split())) table = read_saved_split(*folder, predictor);
  profile = read_saved_profile(*folder);
}

std::vector<Evaluation> SavedRun::judge(const ContextChoice& choice, std::uint64_t seed) {
  std::vector<Evaluation> evaluations;
  if (table) evaluations = assess(predictor, table->data, table->split.rows(Part::test), &*table, choice, seed);
  if (!profile) return evaluations;
  std::ranges::move(assess_profile({predictor, path, choice.hardware}, profile->profile,
                                   profile->split.rows(Part::test), &*profile, seed),
                    std::back_inserter(evaluations));
  return evaluations;
}

Json SavedRun::metrics(const std::vector<Evaluation>& evaluations) const {
  Json result = describe_metrics(evaluations);
  if (table) result["split"] = describe(table->split);
  if (profile) result["profile_split"] = describe(profile->split);
  return result;
}

Outcome SavedRun::conclude(Strings facts, std::uint64_t seed) {
  const auto evaluations = judge({}, seed);
  if (table) facts.push_back(in_words(table->split, "architectures"));
  if (profile) facts.push_back(in_words(profile->split, "layers, blocks and networks"));
  if (evaluations.empty()) facts.emplace_back("There are no held-out figures.");
  Outcome outcome = write_results(*folder, facts, evaluations, metrics(evaluations), compute, seed);
  outcome.text += search_to_try(predictor, path, evaluations);
  return outcome;
}

Outcome conclude_score_run(const RunFolder& folder, const ComputeOptions& compute, std::uint64_t seed) {
  return write_results(folder, {}, {}, describe_metrics({}), compute, seed);
}

}  // namespace archcast
