#include "jobs/adapt.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/csv.hpp"
#include "jobs/assessment.hpp"
#include "report/run_report.hpp"
#include "train/adaptation.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

std::string noun(const LabelSpec& label) { return std::string(context_names[static_cast<int>(label.per)]); }

/// The table with a name for every new context. If it names neither hardware nor a task, its file's name is taken.
LabelTable read_rows(const AdaptOptions& options, const Predictor& predictor) {
  Table table = read_for_run(options.table, options.run, predictor, options.read).labels;
  if (table.empty()) fail("{}: adapt takes a table of architectures", options.table.string());
  for (const auto& [header, name] : {std::pair("task", options.context.task), {"hardware", options.context.hardware}}) {
    if (name.empty()) continue;
    const auto column = table.find(header);
    if (column &&
        std::ranges::any_of(table.cells(*column), [&](const auto& cell) { return cell != table.text(0, column); })) {
      fail("{0}: its rows are of several kinds of {1}, and --{1} would give them one name", table.name(), header);
    }
    table.set_column(header, Strings(table.rows(), name));
  }
  LabelTable data = labels_for_run(table, predictor);
  Strings unnamed;
  bool any_named = false;
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    const auto groups = data.observations(label, data.all_rows());
    any_named = any_named || (!groups.empty() && !groups.contains(""));
    if (groups.empty() || groups.contains("")) unnamed.push_back(data.labels[label].name);
  }
  if (any_named) {
    for (const auto& name : unnamed) data.remove_label(name);
    return data;
  }
  for (const LabelSpec& label : data.labels) {
    if (label.per != Context::none) table.set_column(noun(label), Strings(table.rows(), options.table.stem().string()));
  }
  return labels_for_run(table, predictor);
}

struct Added {
  Evaluation left_out;
  Strings facts;
  Json json;
};

Added add_context(AdaptedPredictor& adapted, Adaptation& adaptation, const LabelTable& data, const LabelSpec& label,
                  const std::string& context, const std::vector<Observation>& observations, std::uint64_t seed) {
  const std::string title = fmt::format("{} on {}", label.name, excerpt(context));
  std::vector<Architecture> architectures;
  std::vector<double> values;
  for (const Observation& observation : observations) {
    architectures.push_back(data.subjects[observation.row].architecture);
    values.push_back(observation.value);
  }
  const AdaptedFit fit = with_place([&] { return data.table.name() + ", " + title; },
                                    [&] { return adaptation.fit(architectures, values); });
  adapted.add(fit, context);

  Json outliers = Json::array();
  for (const std::size_t at : fit.outliers) {
    outliers.push_back(data.table.place(observations[at].row));
    warn("{}: {} {:g} is far from what the other rows suggest, and is left out; is it in another unit?",
         data.table.place(observations[at].row), label.name, values[at]);
  }
  constexpr double alike = 0.8;
  if (!(fit.likeness >= alike)) {
    warn("{}: no known {} is like it (the best correlation is {:.2f}), so more measurements would help", title,
         noun(label), fit.likeness);
  }
  HeldOut rows{label.name, noun(label), label.better == Better::higher, label.transform == Transform::log,
               fit.left_out};
  rows.groups.assign(rows.model.size(), context);
  for (std::size_t row = 0; row < rows.model.size(); ++row) rows.clusters.push_back(row);
  Added added{evaluate(std::move(rows), seed)};
  const Scores& scores = added.left_out.overall.model;
  added.facts = {
      fmt::format("Added {} from {}. Most alike: {} (correlation {:.3f}).", title,
                  count_of(values.size() - fit.outliers.size(), "row"),
                  fit.most_alike.empty() ? "the run's own" : fit.most_alike, fit.likeness),
      fmt::format("Leaving one out at a time: MAPE {}%, RMSE {}, Spearman {}, and the 90% intervals cover {:.0f}%.",
                  figure(scores.of(Metric::mape)), figure(scores.of(Metric::rmse)), figure(scores.of(Metric::spearman)),
                  100 * scores.of(Metric::coverage))};
  added.json = {{"label", label.name},
                {noun(label), context},
                {"rows", values.size()},
                {"outliers", outliers},
                {"most_alike", fit.most_alike},
                {"correlation", fit.likeness},
                {"leave_one_out", describe(added.left_out)["overall"]["model"]}};
  return added;
}

/// The old run's rows, less the labels of contexts that were updated, and then the new ones.
Table joined_split(const std::optional<RunFolder>& old, const LabelTable& data, const Split& split,
                   const Space& space) {
  Table all = old && fs::exists(old->split()) ? read_csv(old->split(), {"arch"}) : Table();
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    const auto updated = data.observations(label, split.learned());
    const auto column = all.find(data.labels[label].name);
    const auto context = all.find(noun(data.labels[label]));
    for (std::size_t row = 0; column && row < all.rows(); ++row) {
      if (updated.contains(all.text(row, context))) all.set(row, *column, "");
    }
  }
  Table rows = data.canonical(space);
  for (std::size_t column = rows.keys().size(); column-- > 0;) {
    const std::string& key = rows.keys()[column];
    if (!position(subject_columns(), key) && std::ranges::count(data.labels, key, &LabelSpec::name) == 0)
      rows.remove_column(column);
  }
  set_parts(rows, split.parts);
  all.append(rows);
  return all;
}

}  // namespace

Outcome adapt(const AdaptOptions& options) {
  const Path file = RunFolder::find_export(options.run);
  Predictor predictor(file, options.compute);
  const LabelTable data = read_rows(options, predictor);
  const Split split{
      "table", data.table.find("split") ? parse_parts(data.table) : std::vector(data.subjects.size(), Part::train)};

  AdaptedPredictor adapted(file);
  RunReport report{
      "archcast adaptation to " + options.table.filename().string(), {}, {}, {}, "", "Left out one at a time"};
  Json added = Json::array();
  for (std::size_t index = 0; index < data.labels.size(); ++index) {
    const LabelSpec& label = data.labels[index];
    Adaptation adaptation(predictor, label, options.seed);
    for (const auto& [context, observations] : data.observations(index, split.learned())) {
      const auto heads = predictor.info().heads_of(label.name);
      const bool known =
          std::ranges::any_of(heads, [&](int head) { return predictor.info().heads[head].context == context; }) ||
          (label.per == Context::task && predictor.info().catalog.tasks.contains(context));
      if (known && !options.update) {
        fail("{}: the run already knows {} on {}; add --update to replace it, or give it another name",
             data.table.place(observations.front().row), label.name, excerpt(context));
      }
      Added one = add_context(adapted, adaptation, data, label, context, observations, options.seed);
      report.evaluations.push_back(std::move(one.left_out));
      report.facts.insert(report.facts.end(), one.facts.begin(), one.facts.end());
      added.push_back(std::move(one.json));
    }
  }
  if (added.empty())
    fail("{}: no row has a label to learn from; fill in {}", data.table.name(), predictor.info().labels.back().name);

  const auto old = fs::is_directory(options.run) ? std::optional(RunFolder::open(options.run)) : std::nullopt;
  Json identity = old ? old->identity() : Json::object();
  identity["adapted to"].push_back(options.table.filename().string());
  Outcome outcome{join(report.facts, "\n") + '\n'};
  write_folder_atomically(options.out, [&](const Path& temporary) {
    const RunFolder folder = RunFolder::claim(temporary, identity, false);
    if (old) folder.copy_training_from(*old);
    adapted.save(folder.exported("predictor"));
    write_csv(folder.split(), joined_split(old, data, split, predictor.space()));
    std::vector<Evaluation> held_out;
    if (const Indices test = split.rows(Part::test); !test.empty()) {
      Predictor saved(folder.exported("predictor"), options.compute);
      const SavedSplit learned{data, split};
      held_out = assess(saved, data, test, &learned, {}, options.seed);
    }
    outcome.json = describe_metrics(held_out);
    outcome.json["adapted"] = added;
    outcome.text += summarise(held_out, false);
    write_file(folder.metrics(), dump(outcome.json) + '\n');
    write_file(folder.report(), render_html(report));
  });
  outcome.json["run"] = options.out.string();
  outcome.text += fmt::format("Report: {0}/report.html\nExport: {0}/predictor.pt\n", options.out.string());
  return outcome;
}

}  // namespace archcast
