#include "api/run/rows.hpp"

#include "space/built_graphs.hpp"

#include <set>
#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"
#include "graph/graph_file.hpp"
#include "graph/onnx_files.hpp"
#include "io/csv.hpp"

namespace archcast::api {
namespace {

/// The column of split.csv that names each row's file among the run's graphs.
constexpr const char* graph_column = "graph";

std::string profile_split_name(data::Level level) { return fmt::format("split-{}.csv", data::table_of(level).name); }

void keep_graphs(data::Frame& table, const data::Dataset& dataset) {
  Strings names;
  table.graphs.clear();
  for (const auto& [architecture, context] : dataset.subjects) {
    const space::BuiltGraphs* built = dataset.space->built_graphs();
    const graph::GraphPtr graph = built != nullptr ? built->find(architecture) : architecture.graph;
    if (!graph) return table.graphs.clear();
    // Points whose networks differ only in what they multiply by zero have one fingerprint.
    const std::string stem = built != nullptr ? fmt::format("{:016x}", fingerprint(graph::serialise_graph(*graph)))
                                              : dataset.space->format(architecture.choices);
    names.push_back(fmt::format("{}/{}{}", graphs_folder, stem, graph::graph_file_ending));
    table.graphs.try_emplace({names.back(), ""}, graph);
  }
  table.set_column(graph_column, names);
}

void blank_updated_labels(data::Frame& earlier, const data::Dataset& dataset) {
  for (std::size_t label = 0; label < dataset.labels.size() && !earlier.empty(); ++label) {
    const auto updated = dataset.observations(label, dataset.split.learned());
    const auto column = earlier.find(dataset.labels[label].name);
    const auto context = earlier.find(data::noun_of(dataset.labels[label].per));
    for (std::size_t row = 0; column && row < earlier.rows(); ++row) {
      if (updated.contains(earlier.text(row, context))) earlier.set(row, *column, unmeasured);
    }
  }
}

}  // namespace

RunRows RunRows::read(const Path& folder) {
  Strings names{split_name, score_split_name};
  for (const data::Level level : data::levels) names.push_back(profile_split_name(level));
  RunRows rows;
  for (const std::string& name : names) {
    if (std::filesystem::exists(folder / name)) rows.tables_[name] = io::read_csv(folder / name, {"split"});
  }
  if (!rows.tables_.contains(split_name) || !std::filesystem::is_directory(folder / graphs_folder)) return rows;
  for (const Path& file : list_folder(folder / graphs_folder))
    rows.tables_[split_name].graphs[{(graphs_folder / file.filename()).string(), ""}] =
        std::make_shared<graph::Graph>(graph::read_graph(file));
  return rows;
}

data::Frame RunRows::architectures() const {
  data::Frame rows = table(split_name);
  if (rows.graphs.empty() || !rows.find("arch")) return rows;
  // The files that the rows first named may be gone.
  rows.set_column("arch", rows.cells(rows.require(graph_column)));
  for (const char* header : data::model_input_columns) {
    if (const auto column = rows.find(header)) rows.remove_column(*column);
  }
  return rows;
}

void RunRows::give_graphs_to(const space::Space& space) const {
  const data::Frame rows = table(split_name);
  if (space.built_graphs() == nullptr || rows.graphs.empty()) return;
  const data::VariableColumns variables(rows, space);
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const auto stored = rows.graphs.find({rows.text(row, rows.find(graph_column)), ""});
    if (stored == rows.graphs.end()) continue;
    graph::Graph graph = *stored->second;
    graph.file.clear();
    space.built_graphs()->remember(variables.read(row), std::make_shared<graph::Graph>(std::move(graph)));
  }
}

data::Database RunRows::profile() const {
  data::Database database;
  for (const data::Level level : data::levels) database.*data::table_of(level).table = table(profile_split_name(level));
  return database;
}

void RunRows::add_architectures(const data::Frame& table, const data::Dataset& dataset) {
  if (table.empty()) return;
  data::Frame rows = data::canonical_table(table, dataset);
  data::set_parts(rows, dataset.split.parts);
  keep_graphs(rows, dataset);
  data::Frame& all = tables_[split_name];
  blank_updated_labels(all, dataset);
  all.append(rows);
}

void RunRows::set_profile(const data::Profile& profile, const data::Split& split) {
  std::ptrdiff_t first = 0;
  for (const data::Level level : data::levels) {
    const auto end = first + static_cast<std::ptrdiff_t>(profile.table(level).rows());
    if (end == first) continue;
    data::Frame& table = tables_[profile_split_name(level)] = data::canonical_profile(
        profile.table(level), level, {profile.rows.begin() + first, profile.rows.begin() + end});
    data::set_parts(table, {split.parts.begin() + first, split.parts.begin() + end});
    first = end;
  }
}

void RunRows::keep_used_columns(const space::Space& space, const std::vector<data::LabelSpec>& labels,
                                const Strings& features) {
  std::set<std::string> of_architectures(features.begin(), features.end());
  of_architectures.insert(data::subject_columns().begin(), data::subject_columns().end());
  for (const data::LabelSpec& label : labels) of_architectures.insert(label.name);
  for (const space::ColumnVariable& variable : space.columns())
    of_architectures.insert({data::variable_key(variable.name), data::column_key(variable.name)});
  if (space.built_graphs() != nullptr) of_architectures.insert(graph_column);
  if (!space.has_points())
    of_architectures.insert(
        {graph_column, data::input_shape_column, space::input_values_column, data::fingerprint_column});
  const Strings identity = data::identity_columns();
  std::set<std::string> of_profiles(identity.begin(), identity.end());
  for (const std::string_view label : data::profile_labels) of_profiles.emplace(label);

  for (auto& [name, table] : tables_) {
    const std::set<std::string>& used = name == split_name || name == score_split_name ? of_architectures : of_profiles;
    std::set<data::Frame::Column> of_context{data::state_column(table)};
    const data::ConditionColumns conditions(table);
    for (const auto& [condition, column] : conditions.columns()) of_context.insert(column);
    table.keep_columns(
        [&](std::size_t column) { return used.contains(table.keys()[column]) || of_context.contains(column); });
  }
}

std::map<std::string, std::string> RunRows::files() const {
  std::map<std::string, std::string> files;
  for (const auto& [name, table] : tables_) {
    files[name] = io::format_csv(table);
    if (name != split_name) continue;
    for (const auto& [cells, graph] : table.graphs) files[cells.first] = graph::serialise_graph(*graph);
  }
  return files;
}

void RunRows::write(const Path& folder) const {
  for (const auto& [name, text] : files()) write_file(folder / name, text);
}

}  // namespace archcast::api
