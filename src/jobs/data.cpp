#include "jobs/data.hpp"

#include <set>

#include "core/error.hpp"
#include "core/version.hpp"
#include "data/labels.hpp"
#include "data/serial.hpp"
#include "io/csv.hpp"
#include "io/store.hpp"
#include "report/page.hpp"
#include "stats/metrics.hpp"

namespace archcast {
namespace {

/// A database whose label table has been checked and put in canonical form.
struct Checked {
  Database database;
  SpacePtr space;
  std::optional<LabelTable> labels;
};

Checked read_checked(const DataOptions& options) {
  Checked checked{read_sources(options.sources, options.read)};
  Database& database = checked.database;
  if (!options.space.empty()) database.space = make_space({options.space})->spec();
  if (database.labels.empty() && !database.features) fail("{}: it has no rows", options.sources.front().string());
  if (database.labels.empty()) return checked;
  checked.space =
      make_space(database.space.value_or(guess_space(database.labels.text(0, database.labels.find("arch")))));
  checked.labels.emplace(std::move(database.labels), *checked.space);
  database.labels = checked.labels->canonical(*checked.space);
  return checked;
}

void inspect_labels(const LabelTable& data, const Space& space, Outcome& outcome) {
  std::set<Ops> architectures;
  std::set<int> resolutions;
  for (const Subject& subject : data.subjects) {
    architectures.insert(subject.architecture.ops);
    if (subject.architecture.resolution != 0) resolutions.insert(subject.architecture.resolution);
  }
  outcome.json.update({{"rows", data.subjects.size()},
                       {"architectures", architectures.size()},
                       {"space", space.name()},
                       {"resolutions", resolutions},
                       {"labels", Json::object()}});
  outcome.text += fmt::format("{} of {} that fit {}", count_of(data.subjects.size(), "row"),
                              count_of(architectures.size(), "distinct architecture"), space.name());
  if (!resolutions.empty())
    outcome.text += fmt::format(", at {} from {} to {}", count_of(resolutions.size(), "resolution"),
                                *resolutions.begin(), *resolutions.rbegin());
  outcome.text += '\n';

  Grid grid{{"", "distinct", "repeats", "least", "median", "most"}};
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    const std::string& name = data.labels[label].name;
    auto groups = data.observations(label, data.all_rows());
    if (groups.size() > 30) {
      std::vector<Observation> all;
      for (const auto& group : groups) all.insert(all.end(), group.second.begin(), group.second.end());
      groups = {{fmt::format("all {}", groups.size()), all}};
    }
    for (const auto& [context, observations] : groups) {
      std::vector<double> values;
      int repeats = 0;
      for (const Observation& observation : observations) {
        values.push_back(observation.value);
        repeats += observation.repeats - 1;
      }
      const std::array range{quantile(values, 0), quantile(values, 0.5), quantile(values, 1)};
      grid.push_back({context.empty() ? name : fmt::format("{} on {}", name, context), std::to_string(values.size()),
                      std::to_string(repeats), figure(range[0]), figure(range[1]), figure(range[2])});
      outcome.json["labels"][name][context] = {{"distinct", values.size()},
                                               {"repeats", repeats},
                                               {"least", range[0]},
                                               {"median", range[1]},
                                               {"most", range[2]}};
    }
  }
  if (grid.size() > 1) outcome.text += render_text(grid);
}

void inspect_features(const ClassFeatures& features, Outcome& outcome) {
  outcome.json["features"] = {
      {"classes", features.size()}, {"images", features.offsets.back()}, {"extractor", features.extractor}};
  outcome.text += fmt::format("{} with {}, as features {} wide from {} ({})\n", count_of(features.size(), "class"),
                              count_of(features.offsets.back(), "image"), features.extractor.width,
                              features.extractor.name, features.extractor.preprocessing);
}

Outcome inspect(const Checked& checked) {
  Outcome outcome{"", Json::object()};
  if (checked.labels) inspect_labels(*checked.labels, *checked.space, outcome);
  if (checked.database.features) inspect_features(*checked.database.features, outcome);
  return outcome;
}

Outcome written(Outcome outcome, const Path& out) {
  outcome.text += fmt::format("Wrote {}\n", out.string());
  outcome.json["out"] = out.string();
  return outcome;
}

std::string step(std::string_view verb, const Paths& sources) {
  Strings names;
  for (const Path& source : sources) names.push_back(std::filesystem::canonical(source).filename().string());
  return fmt::format("{} {} by archcast {}", verb, listing(names, "and"), version());
}

}  // namespace

Outcome import_data(const DataOptions& options) {
  check_output(options.out, options.sources);
  if (extension(options.out) == ".csv")
    fail("{}: import writes a store; `data export` writes CSV", options.out.string());
  const Lock lock(options.out);
  Checked checked = read_checked(options);
  Table& labels = checked.database.labels;
  const auto stated = labels.find("source");
  Strings sources;
  for (std::size_t row = 0; row < labels.rows(); ++row) {
    sources.push_back(labels.text(row, stated).empty() ? Path(labels.source(row)).filename().string()
                                                       : labels.text(row, stated));
  }
  labels.set_column("source", std::move(sources));
  checked.database.provenance.push_back(step("imported from", options.sources));
  write_store(options.out, checked.database);
  return written(inspect(checked), options.out);
}

Outcome export_data(const DataOptions& options) {
  check_output(options.out, options.sources);
  if (position({".h5", ".hdf5"}, extension(options.out)))
    fail("{}: export writes CSV; `data import` writes a store", options.out.string());
  const Checked checked = read_checked(options);
  if (!checked.labels) fail("{}: it has only task features, and no table to export", options.sources.front().string());
  const Table& all = checked.database.labels;
  const Table table = options.keep_repeats ? all : pool_repeats(all, subject_columns());
  write_csv(options.out, table);
  const std::size_t repeats = all.rows() - table.rows();
  return written({fmt::format("{}, after averaging {}\n", count_of(table.rows(), "row"), count_of(repeats, "repeat")),
                  {{"rows", table.rows()}, {"repeats", repeats}}},
                 options.out);
}

Outcome inspect_data(const DataOptions& options) {
  const Checked checked = read_checked(options);
  Outcome outcome = inspect(checked);
  outcome.json["provenance"] = checked.database.provenance;
  for (const auto& line : checked.database.provenance) outcome.text += line + '\n';
  return outcome;
}

Outcome embed_data(const EmbedOptions& options) {
  check_output(options.out, {options.embedding.weights});
  const Lock lock(options.out);
  Embedding embedding = embed_images(options.folder, options.embedding);
  const Checked checked{
      {.features = std::move(embedding.features),
       .provenance = {
           step("embedded with " + Path(options.embedding.weights).filename().string() + " from", {options.folder})}}};
  write_store(options.out, checked.database);
  Outcome outcome = inspect(checked);
  outcome.json["skipped"] = embedding.skipped;
  if (embedding.skipped > 0)
    outcome.text += fmt::format("Skipped {}\n", count_of(embedding.skipped, "unreadable image"));
  return written(outcome, options.out);
}

}  // namespace archcast
