#include "jobs/predict.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/csv.hpp"
#include "jobs/predict_layers.hpp"
#include "jobs/saved_run.hpp"
#include "jobs/score_run.hpp"
#include "report/run_report.hpp"
#include "search/generator.hpp"

namespace archcast {
namespace {

void warn_if_learned(const LabelTable& data, const SavedSplit& saved) {
  std::set<Subject> learned;
  for (const std::size_t row : saved.split.learned()) learned.insert(saved.data.subjects[row]);
  const auto seen =
      std::ranges::count_if(data.subjects, [&](const Subject& subject) { return learned.contains(subject); });
  if (seen > 0)
    warn("{}: the run learned from {} of these {} rows, so the figures are not held out", data.table.name(), seen,
         data.subjects.size());
}

std::vector<Evaluation> judge_on(SavedRun& run, const EvalOptions& options) {
  Database database = read_for_run(options.table, options.run, run.predictor, options.read);
  if (database.labels.empty()) {
    const Profile profile(std::move(database));
    const LayerInference inference(run.predictor, options.run, options.context.hardware);
    for (const Measurement& row : profile.rows)
      with_place([&] { return profile.place(row); }, [&] { return inference.output("latency_ms", row); });
    return assess_profile(inference, profile,
                          Split{.parts = std::vector(profile.rows.size(), Part::test)}.rows(Part::test),
                          run.profile ? &*run.profile : nullptr, options.seed);
  }
  const LabelTable data = labels_for_run(std::move(database.labels), run.predictor);
  if (run.table) warn_if_learned(data, *run.table);
  return assess(run.predictor, data, data.all_rows(), run.table ? &*run.table : nullptr, options.context, options.seed);
}

Table predict_table(Predictor& predictor, Database database, const PredictOptions& options) {
  if (options.per_network && database.layers.empty())
    fail("{}: --per-network needs a layer table", options.table.string());
  if (options.per_network) return predict_networks(predictor, database.layers, options);
  if (database.labels.empty()) {
    if (database.layers.empty() && database.blocks.empty())
      fail("{}: to predict networks, give their layer table and --per-network", options.table.string());
    const Level level = database.layers.empty() ? Level::block : Level::layer;
    return predict_parts(predictor, database.*table_of(level).table, level, options);
  }
  Table& table = database.labels;
  auto subjects = parse_subjects(table, predictor.space());
  fill_resolutions(subjects, predictor.info().resolution);
  if (options.per_layer) return predict_breakdown(predictor, table, subjects, options);
  const auto estimates = Inference(predictor, table, subjects, options.context).predict_all();
  for (std::size_t label = 0; label < estimates.size(); ++label) {
    add_estimates(table, predictor.info().labels[label].name, estimates[label]);
    warn_of_outside(estimates[label], [&](std::size_t row) { return table.place(row); });
  }
  return std::move(table);
}

}  // namespace

Database read_for_run(const Path& table, const Path& run, const Predictor& predictor, ReadOptions read) {
  if (std::filesystem::exists(run / "run.json")) {
    const RunFolder folder = RunFolder::open(run);
    constexpr std::string_view prefix = "data.columns.";
    for (const auto& [key, header] : folder.identity().items()) {
      if (key.starts_with(prefix) && header.is_string()) read.usual_columns[key.substr(prefix.size())] = header;
    }
  }
  Database database = read_sources({table}, read);
  if (row_count(database) == 0) fail("{}: it has no rows", table.string());
  check_space(database, predictor.info().space);
  return database;
}

void check_not_input(const Path& out, const Path& run, const Path& table) {
  Paths inputs{run, table};
  for (const char* name : {"run.json", "config.yaml", "split.csv", "checkpoint.pt", "predictor.pt", "score.pt",
                           "report.html", "metrics.json", score_split_name})
    inputs.push_back(run / name);
  check_output(out, inputs);
}

Outcome predict(const PredictOptions& options) {
  check_not_input(options.out, options.run, options.table);
  Predictor predictor(RunFolder::find_export(options.run), options.compute);
  ReadOptions read = options.read;
  read.convert_units = false;  // the table's own columns are passed through as they are
  const Table table = predict_table(predictor, read_for_run(options.table, options.run, predictor, read), options);
  write_csv(options.out, table);
  Strings labels;
  for (const std::string& key : table.keys()) {
    if (key.ends_with("_pred")) labels.push_back(key.substr(0, key.rfind('_')));
  }
  return {fmt::format("Wrote {} with {} to {}\n", count_of(table.rows(), "row"), listing(labels, "and"),
                      options.out.string()),
          {{"out", options.out.string()}, {"rows", table.rows()}, {"labels", labels}}};
}

Outcome eval(const EvalOptions& options) {
  const bool own = options.table.empty();
  const Paths exports = RunFolder::find_exports(options.run);
  const bool only_score = is_score_model(exports.front());
  const auto score = only_score || (own && exports.size() > 1)
                         ? judge_score_model(options.run, options.table, options.compute, options.seed)
                         : std::nullopt;
  const auto with_score = [&](Outcome outcome) {
    if (!score) return outcome;
    outcome.json["score"] = score->json;
    return Outcome{outcome.text + score->text, outcome.json};
  };
  if (only_score && !score) fail("{}: it has no held-out rows; name a table to judge it on", options.run.string());
  if (only_score) return with_score({"", describe_metrics({})});
  SavedRun run(options.run, options.compute);
  if (own && !run.folder) fail("{}: an export has no test split; name a table to judge it on", options.run.string());
  const auto evaluations = own ? run.judge(options.context, options.seed) : judge_on(run, options);
  if (evaluations.empty()) {
    fail("{}", own ? options.run.string() + ": this run held no rows out; name a table to judge it on"
                   : options.table.string() + ": no row has a label that the run predicts");
  }
  return with_score(
      {summarise(evaluations, true).substr(1), own ? run.metrics(evaluations) : describe_metrics(evaluations)});
}

}  // namespace archcast
