#include "api/training/training_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <set>
#include <string_view>

#include "api/run/reading.hpp"
#include "api/training/curve_training.hpp"
#include "api/training/timed_parts.hpp"
#include "core/limits.hpp"
#include "data/conditions.hpp"
#include "data/descriptions.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/stated_costs.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"
#include "io/columns.hpp"
#include "space/network_space.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

/// Such a label's rows of one architecture count as repeats, and are averaged.
void warn_of_mixed_hardware(const data::Dataset& dataset, const Runner& runner) {
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    if (dataset.labels[label].per != data::Per::none) continue;
    std::set<std::string> hardware;
    for (std::size_t row = 0; row < dataset.subjects.size(); ++row) {
      if (!std::isnan(dataset.values[label][row])) hardware.insert(dataset.subjects[row].context.hardware);
    }
    if (hardware.size() > 1)
      runner.warn(
          "{} is averaged over {} kinds of hardware; to keep them apart, give it \"per: hardware\" in data.labels",
          dataset.labels[label].name, hardware.size());
  }
}

/// With no column `task`, a variable whose text follows the tasks' descriptions is their name. A search would otherwise
/// pick the easiest task.
void refuse_variable_that_names_tasks(const data::Frame& table, const data::Dataset& dataset) {
  if (dataset.task_features.empty() || table.find("task")) return;
  for (const space::ColumnVariable& variable : dataset.space->columns()) {
    const data::Frame::Column column = data::find_variable(table, variable.name);
    std::map<std::string, std::set<std::string>> tasks_by_text;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (table.cell(row, column).blank() || table.cell(row, column).number()) continue;
      tasks_by_text[table.text(row, column)].insert(dataset.subjects[row].context.task);
    }
    const auto is_of_one_task = [](const auto& entry) { return entry.second.size() == 1; };
    if (tasks_by_text.size() > 1 && std::ranges::all_of(tasks_by_text, is_of_one_task))
      fail("{}: each value of {} is of one task, so it names the tasks and is no variable. Call that column \"task\"",
           table.name(), excerpt(variable.name));
  }
}

/// Beside a profile, the table need not have every label that the config names.
data::Dataset parse_labels(data::Frame& table, const RunConfig& config, const space::SpacePtr& space,
                           const Runner& runner) {
  auto labels = config.labels;
  if (config.has_profile())
    std::erase_if(labels, [&](const data::LabelSpec& label) { return !table.find(label.name); });
  if (std::ranges::count(labels, data::latency_label, &data::LabelSpec::name) > 0 && !table.find(data::latency_label))
    io::refuse_unclear_units(table);

  data::drop_partial_trials(table, *space, config.features, runner);
  data::drop_rows_without_graphs(table, *space, runner);
  data::Dataset dataset = data::parse_dataset(table, space, labels, runner);
  if (dataset.labels.empty()) {
    io::refuse_unclear_units(table);
    fail(
        "{}: no row has an accuracy or a latency_ms; its columns are {}. Map yours with data.columns, or name it in "
        "data.labels",
        table.name(), listing(table.headers(), "and"));
  }
  data::fill_unstated(dataset.subjects, data::usual_numbers(dataset.subjects, *space));
  dataset.features = config.features;
  data::read_known_features(table, config.features, dataset.subjects);
  dataset.task_features = config.task_features;
  for (const std::string& name : config.task_features) table.require(name);
  data::read_descriptions(table, config.task_features, dataset.subjects);
  refuse_variable_that_names_tasks(table, dataset);
  data::check_conditions(table, dataset, runner);
  warn_of_mixed_hardware(dataset, runner);
  data::check_stated_costs(table, dataset.subjects, *space, runner);
  return dataset;
}

/// The features of data.tasks, and of the files that rows name as their task.
std::optional<data::ClassFeatures> read_class_features(const RunConfig& config, const data::Dataset& dataset,
                                                       const data::Frame& table) {
  if (std::ranges::count(dataset.labels, data::Per::task, &data::LabelSpec::per) == 0) return std::nullopt;
  Paths files = config.tasks;
  std::map<std::string, std::optional<Path>> named;
  for (std::size_t row = 0; row < dataset.subjects.size(); ++row) {
    const data::Context& context = dataset.subjects[row].context;
    if (!context.classes.empty() || named.contains(context.task)) continue;
    const auto& file = named[context.task] = io::task_file(table, row, context.task);
    if (file) files.push_back(*file);
  }
  if (files.empty()) return std::nullopt;

  data::ClassFeatures features = io::read_task_features(files);
  for (const auto& [name, file] : named) {
    if (file) features.catalog.tasks[name] = features.catalog.tasks.at(io::task_name_of(*file));
  }
  return features;
}

data::Database read_profile_sources(const RunConfig& config, const Runner& runner) {
  Paths sources = config.layers;
  for (const Path& source : config.networks) {
    if (std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
  data::Database database = io::read_sources(sources, config.read, runner);
  if (data::row_count(database) == database.labels.rows())
    fail("{}: it has no layers, blocks or networks; a table of architectures belongs in data.table",
         sources.front().string());
  return database;
}

void add_label_table(PreparedRun& run, data::Frame table, const Runner& runner) {
  const RunConfig& config = run.config;
  data::Dataset& dataset = run.dataset;
  if (!config.step.empty()) {
    data::drop_partial_trials(table, *dataset.space, config.features, runner);
    data::drop_rows_without_graphs(table, *dataset.space, runner);
    run.curves.emplace(table, data::parse_subjects(table, *dataset.space), config.step);
    run.curves->check_whole();
    table = run.curves->ends(config.labels.empty() ? data::measured_labels(table) : config.labels);
    const std::vector<data::TrialState> states = data::trial_states(table);
    if (!table.empty())
      runner.note("{}: {} of {} are complete{}", table.name(), std::ranges::count(states, data::TrialState::complete),
                  count_of(table.rows(), "training"),
                  table.find("task") || table.find("hardware")
                      ? ""
                      : fmt::format(", and labels are learned at {} {}", config.step, run.curves->last_step(0)));
  }
  dataset = parse_labels(table, config, dataset.space, runner);
  dataset.class_features = read_class_features(config, dataset, table);
  dataset.split = data::split_subjects(dataset, table, config.split, config.fit.seed, runner);

  data::add_failure_label(dataset, table, run.curves ? Runner() : runner);
  run.rows.add_architectures(table, dataset);
  if (run.curves) impute_ends(dataset, *run.curves, config.fit.seed);
  run.identity["held_out_by"] = dataset.split.by;
}

void add_profile(PreparedRun& run, data::Profile profile) {
  data::Dataset& dataset = run.dataset;
  data::SplitOptions options = run.config.split;
  if (!dataset.subjects.empty() && profile.database.networks.empty()) options.train = 0;
  dataset.measurement_split =
      data::split_profile(profile, options, run.config.fit.seed, dataset.find_label(data::latency_label).has_value());
  run.rows.set_profile(profile, dataset.measurement_split);
  run.identity["profile_held_out_by"] = dataset.measurement_split.by;
  dataset.measurements = std::move(profile.rows);
}

/// The architectures that a score model is given, with the part that each is in.
struct ScoreRows {
  std::vector<space::Architecture> architectures;
  std::vector<data::Part> parts;
};

/// Samples are independent draws, so they are split by position. A small space then has all its members in training.
ScoreRows sample_score_rows(const RunConfig& config, const space::Space& space) {
  Rng rng(mix_seed(config.fit.seed, 1));
  ScoreRows rows{std::vector<space::Architecture>(config.score_samples),
                 std::vector(config.score_samples, data::Part::train)};
  for (space::Architecture& sample : rows.architectures) {
    sample = space.sample(rng);
    if (!config.score_resolutions.empty())
      sample = space.at_resolution(sample.choices, rng.pick(config.score_resolutions));
  }
  const std::size_t held_out = std::min<std::size_t>(rows.parts.size() / 10, 2000);
  std::fill_n(std::fill_n(rows.parts.begin(), held_out, data::Part::test), held_out, data::Part::valid);
  return rows;
}

/// Splits by choices, so that no architecture is on both sides at two resolutions. A predictor's split of the table is
/// kept.
ScoreRows read_score_rows(const RunConfig& config, const data::Dataset& dataset, const Runner& runner) {
  data::Frame table = io::read_label_table(config.table, config.space, config.read, runner);
  data::drop_partial_trials(table, *dataset.space, config.features, dataset.subjects.empty() ? runner : Runner());
  if (!dataset.subjects.empty()) data::drop_rows_without_graphs(table, *dataset.space, {});
  const auto all = architectures_in(table, *dataset.space);
  Strings groups;
  for (const space::Architecture& architecture : all) {
    const std::int64_t name = data::fingerprint_of(architecture.choices);
    groups.emplace_back(reinterpret_cast<const char*>(&name), sizeof name);
  }
  const std::vector<data::Part>& given = dataset.split.parts;
  const bool by_table = given.empty() && table.find("split") && position({"auto", "table"}, config.split.by);
  auto parts =
      data::split_groups(groups, groups, config.split, config.fit.seed, by_table ? data::parse_parts(table) : given);
  const std::vector<data::TrialState> states = data::trial_states(table, config.labels);
  for (std::size_t row = 0; row < parts.size(); ++row) {
    if (states[row] == data::TrialState::failed) parts[row] = data::Part::unused;
  }
  if (given.empty()) return {all, parts};

  // An architecture that stands in several rows of a label table is one example.
  std::map<space::Architecture, data::Part> distinct;
  for (std::size_t row = 0; row < all.size(); ++row) {
    data::Part& part = distinct.try_emplace(all[row], parts[row]).first->second;
    part = std::min(part, parts[row]);
  }
  ScoreRows rows;
  for (const auto& [architecture, part] : distinct) {
    rows.architectures.push_back(architecture);
    rows.parts.push_back(part);
  }
  return rows;
}

void add_score_data(PreparedRun& run, const Runner& runner) {
  const RunConfig& config = run.config;
  const space::Space& space = *run.dataset.space;
  space.check_variables("train a score model on");
  if (space.shape().variable_arcs && space.nodes() > limits::generated_cell_nodes)
    fail("a score model takes cells of {} nodes at most, and space.max_nodes is {}; leave score out of `models`",
         limits::generated_cell_nodes, space.nodes());
  const bool sampled = config.table.empty() || config.score_source == ScoreSource::space;
  ScoreRows rows = sampled ? sample_score_rows(config, space) : read_score_rows(config, run.dataset, runner);

  model::ScoreData& score = run.score_data.emplace(model::ScoreData{run.dataset.space});
  ScoreRows saved;
  for (std::size_t row = 0; row < rows.parts.size(); ++row) {
    const data::Part part = rows.parts[row];
    space::Architecture& architecture = rows.architectures[row];
    if (part == data::Part::unused) continue;
    // Samples can be drawn again, so only the held-out ones are saved.
    if (!sampled || part == data::Part::test) {
      saved.architectures.push_back(architecture);
      saved.parts.push_back(part);
    }
    (part == data::Part::train ? score.train : (part == data::Part::valid ? score.valid : run.score_test_rows))
        .push_back(std::move(architecture));
  }
  data::Frame table = data::architecture_table(space, saved.architectures);
  if (space.columns().empty() && !space.has_resolution())
    table.fill_column(space::resolution_variable, std::to_string(space.shape().fixed_resolution));
  data::set_parts(table, saved.parts);
  run.rows.set_score_architectures(std::move(table));
  if (score.train.size() < 2)
    fail("{}: too few rows: the score model has {} to train on",
         sampled ? "score.samples" : config.table.front().name(), count_of(score.train.size(), "architecture"));
}

/// The space that the data asks for in place of the config's, if any. The shipped configs name the default space, in
/// which ONNX files could only be an error.
std::optional<std::string> space_of_data(const RunConfig& config, const data::Database& tables,
                                         const data::Database& profile) {
  const bool names_files =
      data::network_column(tables.labels) ||
      (tables.labels.empty() && (data::network_column(tables.operators) || data::network_column(profile.operators)));
  if (names_files && config.space == space::SpaceSpec() &&
      (!tables.labels.empty() || !tables.operators.empty() || !config.space_stated))
    return space::onnx_space;
  if (profile.space && !config.space_stated) return profile.space->name;
  return std::nullopt;
}

void add_fingerprints(PreparedRun& run) {
  std::uint64_t rows = 0;
  for (const auto& [name, text] : run.rows.files()) rows = fingerprint(text, rows);
  for (const data::OperatorTiming& timing : run.dataset.operators)
    rows = mix_seed(rows, std::bit_cast<std::uint64_t>(timing.latency_ms));
  run.identity["fingerprint of the rows"] = fmt::format("{:016x}", rows);
  if (const auto& features = run.dataset.class_features) {
    const std::string_view bytes(reinterpret_cast<const char*>(features->values.data()),
                                 sizeof(float) * features->values.size());
    run.identity["fingerprint of the task features"] = fmt::format("{:016x}", fingerprint(bytes));
  }
}

}  // namespace

PreparedRun prepare_run(io::ConfigSources sources, const Runner& runner, const io::Input& table) {
  if (!table.empty()) sources.values["data.table"] = nullptr;  // The config's own table need not exist then.
  PreparedRun run{read_config(sources, table)};
  const bool has_profile = run.config.trains_predictor && run.config.has_profile();
  const bool has_table = run.config.trains_predictor && !run.config.table.empty();
  data::Database profile = has_profile ? read_profile_sources(run.config, runner) : data::Database();
  data::Database tables = has_table ? io::read_sources(run.config.table, run.config.read, runner) : data::Database();
  // A profiler's folder can hold whole timings too.
  if (data::network_column(profile.labels)) tables.labels.append(std::exchange(profile.labels, {}));
  if (const auto space = space_of_data(run.config, tables, profile)) {
    sources.values["space"] = *space;
    run.config = read_config(sources, table);
  }
  run.identity = run.config.identity;
  run.dataset.space = space::with_network(space::make_space(run.config.space), runner);

  const bool has_files = !run.dataset.space->has_points();
  if (has_files ? !tables.labels.empty() : has_table) {
    if (tables.labels.empty()) fail("{}: it has no rows of architectures", run.config.table.front().name());
    io::check_space(tables, run.config.space);
    add_label_table(run, std::exchange(tables.labels, {}), runner);
  }
  if (has_files) {
    data::merge_into(profile, tables, "data.table");
    add_operator_timings(run.dataset, std::move(profile), runner);
  } else if (has_profile) {
    if (!profile.operators.empty())
      runner.warn(
          "{}: only its convolutions, pools and dense layers are learned from, since the space is {}. To predict ONNX "
          "files, train configs/layers.yaml with the space onnx",
          profile.operators.source(0), run.config.space.name);
    add_profile(run, data::Profile(std::move(profile)));
  }
  if (run.config.trains_score) add_score_data(run, runner);
  add_fingerprints(run);
  run.rows.keep_used_columns(*run.dataset.space, run.dataset.labels, run.dataset.feature_columns());
  return run;
}

}  // namespace archcast::api
