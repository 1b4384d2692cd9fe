#include "jobs/training_data.hpp"

#include "core/error.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "jobs/inference.hpp"
#include "jobs/profile_assessment.hpp"
#include "jobs/score_run.hpp"

namespace archcast {
namespace {

/// Beside a profile, the table need not have every label that the config names.
LabelTable read_labels(const RunConfig& config, const Space& space) {
  Table table = read_label_table(config.table, config.space, config.read);
  auto labels = config.labels;
  if (config.has_profile()) std::erase_if(labels, [&](const LabelSpec& label) { return !table.find(label.name); });
  if (std::ranges::count(labels, "latency_ms", &LabelSpec::name) > 0 && !table.find("latency_ms"))
    refuse_unclear_units(table);
  LabelTable data(std::move(table), space, labels);
  if (data.labels.empty()) {
    refuse_unclear_units(data.table);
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

Database read_profile(const RunConfig& config) {
  Paths sources = config.layers;
  for (const Path& source : config.networks) {
    if (std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
  Database database = read_sources(sources, config.read);
  if (row_count(database) == database.labels.rows()) {
    fail("{}: it has no layers, blocks or networks; a table of architectures belongs in data.table",
         sources.front().string());
  }
  return database;
}

Strings names_of(const std::vector<LabelSpec>& labels) {
  Strings names;
  for (const LabelSpec& label : labels) names.push_back(label.name);
  return names;
}

/// Returns the parts of the rows of the label table, if there is one.
std::vector<Part> prepare_predictor(PreparedRun& run, const std::optional<Profile>& profile) {
  const RunConfig& config = run.config;
  const SpacePtr space = make_space(config.space);
  run.data.space = config.space;
  run.data.resolution = space->shape().default_resolution;

  std::optional<LabelTable> table;
  Split table_split;
  const bool layered = profile || config.latency == LatencyModel::layers;
  if (!config.table.empty()) {
    table = read_labels(config, *space);
    run.data.resolution = usual_resolution(table->subjects, *space);
    run.data.features = read_features(config, *table);
    table_split = split_labels(*table, config.split, config.seed, run.data.features.has_value());
    Table saved = table->canonical(*space);
    set_parts(saved, table_split.parts);
    run.files["split.csv"] = format_csv(saved);
    run.identity["held_out_by"] = table_split.by;

    LabelTable for_graph = *table;
    if (layered) for_graph.remove_label("latency_ms");
    if (!for_graph.labels.empty())
      run.data.examples = gather_examples(for_graph, table_split, *space, run.data.features);
  }
  Split profile_split;
  if (profile) {
    SplitOptions options = config.split;
    if (table && profile->database.networks.empty()) options.train = 0;
    profile_split = split_profile(*profile, options, config.seed, table && table->table.find("latency_ms"));
    run.files.merge(format_saved_profile(*profile, profile_split));
    run.identity["profile_held_out_by"] = profile_split.by;
  }
  if (layered) {
    run.data.profile =
        gather_profile({profile ? &*profile : nullptr, &profile_split, table ? &*table : nullptr, &table_split}, *space,
                       names_of(config.labels), config.batches);
  }
  return table_split.parts;
}

}  // namespace

PreparedRun prepare_run(const Path& config_file, Strings overrides) {
  PreparedRun run{read_config(config_file, overrides)};
  const RunConfig& config = run.config;
  std::optional<Profile> profile;
  if (config.trains_predictor && config.has_profile()) profile.emplace(read_profile(config));
  if (profile && profile->database.space && !config.space_stated) {
    overrides.push_back("space=" + profile->database.space->name);
    run.config = read_config(config_file, overrides);
  }
  run.identity = config.identity;
  const auto parts = config.trains_predictor ? prepare_predictor(run, profile) : std::vector<Part>();
  if (config.trains_score) std::tie(run.score, run.files[score_split_name]) = gather_score_data(config, parts);

  std::uint64_t rows = 0;
  for (const auto& [name, text] : run.files) rows = fingerprint(text, rows);
  run.identity["fingerprint of the rows"] = fmt::format("{:016x}", rows);
  if (const auto& features = run.data.features) {
    const std::string_view bytes(reinterpret_cast<const char*>(features->values.data()),
                                 sizeof(float) * features->values.size());
    run.identity["fingerprint of the task features"] = fmt::format("{:016x}", fingerprint(bytes));
  }
  return run;
}

}  // namespace archcast
