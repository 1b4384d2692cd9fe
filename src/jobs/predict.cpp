#include "jobs/predict.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/csv.hpp"
#include "jobs/assessment.hpp"
#include "report/run_report.hpp"

namespace archcast {
namespace {

/// The run's own mapping of columns applies to a table that has those headers.
Table read_for_run(const Path& table, const Path& run, const Predictor& predictor, ReadOptions read) {
  if (std::filesystem::is_directory(run)) {
    const RunFolder folder = RunFolder::open(run);
    constexpr std::string_view prefix = "data.columns.";
    for (const auto& [key, header] : folder.identity().items()) {
      if (key.starts_with(prefix) && header.is_string()) read.usual_columns[key.substr(prefix.size())] = header;
    }
  }
  return read_label_table({table}, predictor.info().space, read);
}

/// Keeps an output from replacing the run's files or the table.
void check_not_input(const Path& out, const Path& run, const Path& table = {}) {
  Paths inputs{run, table};
  for (const char* name : {"run.json", "config.yaml", "split.csv", "checkpoint.pt", "predictor.pt"})
    inputs.push_back(run / name);
  check_output(out, inputs);
}

void warn_if_learned(const LabelTable& data, const SavedSplit& saved) {
  std::set<Subject> learned;
  for (const std::size_t row : saved.split.learned()) learned.insert(saved.data.subjects[row]);
  const auto seen =
      std::ranges::count_if(data.subjects, [&](const Subject& subject) { return learned.contains(subject); });
  if (seen > 0)
    warn("{}: the run learned from {} of these {} rows, so the figures are not held out", data.table.name(), seen,
         data.subjects.size());
}

LabelTable labels_to_judge(Table table, const Predictor& predictor) {
  std::vector<LabelSpec> labels = predictor.info().labels;
  std::erase_if(labels, [&](const LabelSpec& label) { return !table.find(label.name); });
  if (labels.empty()) table.require(predictor.info().labels.front().name);
  LabelTable data(std::move(table), predictor.space(), labels);
  fill_resolutions(data.subjects, predictor.info().resolution);
  return data;
}

}  // namespace

Outcome predict(const PredictOptions& options) {
  check_not_input(options.out, options.run, options.table);
  Predictor predictor(RunFolder::find_export(options.run), options.compute);
  Table table = read_for_run(options.table, options.run, predictor, options.read);
  auto subjects = parse_subjects(table, predictor.space());
  fill_resolutions(subjects, predictor.info().resolution);
  const auto estimates = Inference(predictor, table, subjects, options.context).predict_all();

  Strings labels;
  for (const LabelSpec& label : predictor.info().labels) {
    for (const auto& [ending, member] :
         {std::pair("_pred", &Estimate::value), {"_lo", &Estimate::low}, {"_hi", &Estimate::high}}) {
      Strings cells;
      for (const Estimate& estimate : estimates[labels.size()]) cells.push_back(format_number(estimate.*member, 8));
      table.set_column(label.name + ending, std::move(cells));
    }
    labels.push_back(label.name);
  }
  write_csv(options.out, table);
  return {fmt::format("Wrote {} with {} to {}\n", count_of(table.rows(), "row"), listing(labels, "and"),
                      options.out.string()),
          {{"out", options.out.string()}, {"rows", table.rows()}, {"labels", labels}}};
}

Outcome eval(const EvalOptions& options) {
  Predictor predictor(RunFolder::find_export(options.run), options.compute);
  std::optional<SavedSplit> saved;
  if (std::filesystem::is_directory(options.run)) saved = read_saved_split(RunFolder::open(options.run), predictor);

  const bool own = options.table.empty();
  if (own && !saved) fail("{}: an export has no test split; name a table to judge it on", options.run.string());
  const LabelTable data =
      own ? saved->data : labels_to_judge(read_for_run(options.table, options.run, predictor, options.read), predictor);
  if (!own && saved) warn_if_learned(data, *saved);
  const Indices rows = own ? saved->split.rows(Part::test) : data.all_rows();
  const auto evaluations = assess(predictor, data, rows, saved ? &*saved : nullptr, options.context, options.seed);
  if (evaluations.empty()) {
    fail("{}", own ? options.run.string() + ": this run held no rows out; name a table to judge it on"
                   : data.table.name() + ": no row has a label that the run predicts");
  }
  return {summarise(evaluations, true).substr(1), describe_metrics(evaluations, own ? &saved->split : nullptr)};
}

Outcome export_run(const ExportOptions& options) {
  check_not_input(options.out, options.run);
  const Path file = RunFolder::find_export(options.run);
  const Predictor predictor(file, {.device = "cpu"});
  write_file(options.out, read_file(file));
  return {fmt::format("Wrote {}\n", options.out.string()),
          {{"out", options.out.string()}, {"heads", predictor.info().heads}}};
}

}  // namespace archcast
