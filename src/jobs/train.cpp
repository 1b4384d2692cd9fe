#include "jobs/train.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/signals.hpp"
#include "core/version.hpp"
#include "io/csv.hpp"
#include "jobs/assessment.hpp"
#include "jobs/config.hpp"
#include "report/run_report.hpp"

namespace archcast {
namespace {

LabelTable read_labels(const RunConfig& config, const Space& space) {
  LabelTable data(read_label_table(config.table, config.space, config.read), space, config.labels);
  if (data.labels.empty()) {
    fail(
        "{}: no row has an accuracy or a latency_ms; its columns are {}. Map yours with data.columns, or name it in "
        "data.labels",
        data.table.name(), listing(data.table.headers(), "and"));
  }
  fill_resolutions(data.subjects, usual_resolution(data.subjects, space));
  return data;
}

/// Those of data.tasks, and the feature files that rows name as their task.
std::optional<ClassFeatures> read_features(const RunConfig& config, const LabelTable& data) {
  if (std::ranges::count(data.labels, Context::task, &LabelSpec::per) == 0) return std::nullopt;
  Paths files = config.tasks;
  std::map<std::string, std::optional<Path>> named;
  for (std::size_t row = 0; row < data.subjects.size(); ++row) {
    const Subject& subject = data.subjects[row];
    if (!subject.classes.empty() || named.contains(subject.task)) continue;
    const auto& file = named[subject.task] = task_file(data.table, row, subject.task);
    if (file) files.push_back(*file);
  }
  if (files.empty()) return std::nullopt;
  ClassFeatures features = read_task_features(files);
  for (const auto& [name, file] : named) {
    if (file) features.catalog.tasks[name] = features.catalog.tasks.at(task_name_of(*file));
  }
  return features;
}

std::string describe_split(const Split& split) {
  const std::size_t test = split.rows(Part::test).size();
  return fmt::format("Learned from {} ({} of them for validation). {}", count_of(split.learned().size(), "row"),
                     split.rows(Part::valid).size(),
                     test == 0 ? "No rows are held out, so there are no held-out figures."
                               : fmt::format("Held out {}, split by {}.", test,
                                             split.by == "table" ? "the table's column" : split.by));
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

/// Judges the export as it was saved, on the split as it was saved.
Outcome conclude(const RunFolder& folder, const RunConfig& config, const ComputeOptions& compute) {
  Predictor predictor(folder.exported("predictor"), compute);
  const SavedSplit saved = read_saved_split(folder, predictor);
  const auto evaluations = assess(predictor, saved.data, saved.split.rows(Part::test), &saved, {}, config.seed);
  Json metrics = describe_metrics(evaluations, &saved.split);
  write_file(folder.metrics(), dump(metrics) + '\n');
  const Strings facts{fmt::format("Space {}, seed {}, archcast {}.", config.space.name, config.seed, version()),
                      describe_split(saved.split)};
  const std::string name = std::filesystem::canonical(folder.path()).filename().string();
  write_file(folder.report(),
             render_html({"archcast run " + name, facts, evaluations, learning_curves(folder), config.resolved}));
  metrics["run"] = folder.path().string();
  return {fmt::format("{}\n{}\nReport: {}\nExport: {}\n", facts.back(), summarise(evaluations, false),
                      folder.report().string(), folder.exported("predictor").string()),
          metrics};
}

}  // namespace

Outcome train(const TrainOptions& options) {
  const RunConfig config = read_config(options.config, options.overrides);
  check_device(options.compute);
  const SpacePtr space = make_space(config.space);
  const LabelTable data = read_labels(config, *space);
  const auto features = read_features(config, data);
  const Split split = split_labels(data, config.split, config.seed, features.has_value());
  const Examples examples = gather_examples(data, split, *space, features);

  Table saved = data.canonical(*space);
  set_parts(saved, split.parts);
  const std::string saved_text = format_csv(saved);
  Json identity = config.identity;
  identity["held_out_by"] = split.by;
  identity["fingerprint of the rows"] = fmt::format("{:016x}", fingerprint(saved_text));
  if (features) {
    const std::string_view bytes(reinterpret_cast<const char*>(features->values.data()),
                                 sizeof(float) * features->values.size());
    identity["fingerprint of the task features"] = fmt::format("{:016x}", fingerprint(bytes));
  }

  const StopGuard guard;
  const Path out = options.out.empty() ? default_run_path(options.config.stem().string(), options.resume) : options.out;
  const RunFolder folder = RunFolder::claim(out, identity, options.resume);
  write_file(folder.config(), config.resolved);
  write_file(folder.split(), saved_text);
  note("training {} on {} in {}", count_of(examples.info.heads.size(), "head"), count_of(split.learned().size(), "row"),
       out.string());
  try {
    train_predictor(examples, features, config.predictor, folder, options.compute, config.seed);
  } catch (const Interrupted& stop) {
    throw Interrupted(
        fmt::format("{}; to go on, run the same command with --out {} --resume", stop.what(), out.string()));
  }
  return conclude(folder, config, options.compute);
}

}  // namespace archcast
