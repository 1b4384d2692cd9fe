#include "cli/commands/init.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>

#include "cli/commands/init_columns.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "core/version.hpp"
#include "data/conditions.hpp"
#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/stated_costs.hpp"
#include "io/sources.hpp"
#include "space/cell/cell_space.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

/// JSON's strings are YAML's too.
std::string yaml(const std::string& text) { return dump(text, -1); }

/// The built-in space that the source names, or else that fits its architectures and any costs that it states.
std::string built_in_space(const data::Database& database) {
  if (database.space) return database.space->name;
  const data::Table& table = database.labels;
  const space::SpacePtr guessed = space::make_space(space::guess_space(table.text(0, table.require("arch"))));
  std::vector<space::SpaceSpec> widths = space::other_widths(guessed->spec());
  widths.insert(widths.begin(), guessed->spec());
  for (const space::SpaceSpec& spec : widths) {
    if (spec.name == table.text(0, table.find("space"))) return spec.name;
  }
  std::optional<UserError> first_error;
  for (const space::SpaceSpec& spec : widths) {
    try {
      const space::SpacePtr space = space::make_space(spec);
      std::vector<data::Subject> subjects = data::parse_subjects(table, *space);
      data::check_widths(table, *space, [](std::size_t /*row*/) { return true; });
      data::fill_unstated(subjects, data::usual_numbers(subjects, *space));
      return data::space_by_costs(table, subjects, *space).name;
    } catch (const UserError& error) {
      if (!first_error) first_error = error;  // The rows may state another width.
    }
  }
  throw UserError(first_error->what());
}

/// NAS-Bench-101 if the rows fit that, and otherwise the least space of cells that holds them.
std::string describe_cells(const data::Table& table) {
  std::set<std::string> operations;
  std::size_t nodes = space::cell_ends + 1;
  std::size_t edges = 2;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto cell = with_place([&] { return table.place(row); },
                                 [&] { return space::SpelledCell::parse(table.text(row, table.find("arch"))); });
    for (const std::string& name : cell.operations) {
      if (lower(name) != "input" && lower(name) != "output") operations.insert(name);
    }
    nodes = std::max(nodes, cell.operations.size());
    edges = std::max(edges, cell.arcs.size());
  }
  const space::SpacePtr nb101 = space::make_space({space::nb101_space});
  const auto is_of_nb101 = [&](const std::string& name) {
    return position(nb101->shape().operations, lower(name)).has_value();
  };
  if (std::ranges::all_of(operations, is_of_nb101) && nodes <= nb101->nodes() &&
      edges <= dynamic_cast<const space::CellSpace&>(*nb101).max_edges())
    return space::nb101_space;
  Strings names;
  std::ranges::transform(operations, std::back_inserter(names), yaml_text);
  return fmt::format(
      "{{kind: cell, operations: [{}], max_nodes: {}, max_edges: {}}} # widen it if the table does not fill it",
      join(names, ", "), nodes, edges);
}

/// A chain of the choices that the rows use, if they look like one.
std::string describe_space(const data::Database& database) {
  const Strings& archs = database.labels.cells(database.labels.require("arch"));
  if (data::network_column(database.labels)) return built_in_space(database);
  if (space::SpelledCell::recognises(archs.front())) return describe_cells(database.labels);
  if (archs.front().find('|') == std::string::npos || archs.front().find('~') != std::string::npos)
    return built_in_space(database) + " # docs/spaces.md lists the others";
  std::set<std::string> choices;
  for (const std::string& arch : archs) {
    for (const auto choice : split(arch, '|')) choices.insert(yaml(std::string(trim(choice))));
  }
  return fmt::format("{{kind: chain, positions: {}, choices: [{}]}} # add any that the table lacks",
                     split(archs.front(), '|').size(), join({choices.begin(), choices.end()}, ", "));
}

/// Whether a column says what was measured, or is a cost that archcast counts itself.
bool describes_the_subject(const data::Table& table, const std::string& key) {
  const data::ConditionColumns conditions(table);
  return position(data::subject_columns(), key) || space::names_resolution(key) || space::names_width(key) ||
         position({"macs", "flops", "params", "seed", "index"}, key) ||
         std::ranges::count(conditions.columns() | std::views::values, table.require(key)) > 0;
}

/// The lines of data.labels. `guesses` gets a line for each label whose direction is a guess.
std::string describe_labels(const data::Table& table, std::string& guesses) {
  Strings known;
  Strings others;
  for (const std::string& key : table.keys()) {
    const bool numbers = std::ranges::any_of(table.cells(table.require(key)), [](const std::string& cell) {
      return parse_number(replace_all(cell, "%", "")).has_value();
    });
    if (numbers && !describes_the_subject(table, key))
      (key == data::accuracy_label || key == data::latency_label ? known : others).push_back(key);
  }
  if (known.empty() && others.empty())
    fail("{}: it has no column of numbers to learn; its columns are {}", table.name(), listing(table.headers(), "and"));

  std::string text =
      known.empty() ? "  labels: # its columns of numbers; keep those that are to be predicted\n" : "  labels:\n";
  for (const std::string& name : known) text += fmt::format("    {}: {{}}\n", yaml(name));
  for (const std::string& name : others) {
    const std::string_view better = data::better_names[static_cast<int>(data::default_label(name).better)];
    text += fmt::format("    {}{}: {{better: {}}} # {}\n", known.empty() ? "" : "# ", yaml(name), better,
                        known.empty() ? "a guess from its name" : "a further label, if you want it predicted");
    if (known.empty()) guesses += fmt::format("For {}, {} is taken to be better.\n", name, better);
  }
  return text;
}

}  // namespace

Outcome init_config(const InitOptions& options) {
  namespace fs = std::filesystem;
  if (fs::exists(options.out)) fail("{}: it exists already; name another file with -o", options.out.string());
  std::optional<data::Table> of_variables = read_table_of_variables(options.table);
  const bool has_variables = of_variables.has_value();
  const data::Database database = has_variables
                                      ? data::Database{.labels = std::move(*of_variables)}
                                      : io::read_sources({options.table}, {.input_shapes = options.input_shapes});
  if (data::row_count(database) == 0) fail("{}: it has no rows", options.table.string());
  const std::string path = yaml(fs::proximate(options.table, fs::absolute(options.out).parent_path()).string());
  std::string text =
      "# Made by `archcast init`. Paths are relative to this file. docs/config.md lists every key.\nseed: 0\n";
  std::string guesses;
  if (database.labels.empty()) {
    if (!database.operators.empty()) text += "space: onnx # it then predicts ONNX files\n";
    text += fmt::format(
        "\ndata:\n  layers: {}\n  networks: # a table of network, hardware and latency_ms, if whole networks were "
        "timed too\n",
        path);
  } else {
    ConfigDraft draft = has_variables ? draft_columns(database.labels) : ConfigDraft{' ' + describe_space(database)};
    if (!has_variables) draft.labels = describe_labels(database.labels, draft.remarks);
    guesses = draft.remarks;
    text += fmt::format("space:{}\n{}\ndata:\n  table: {}\n{}", draft.space,
                        data::network_column(database.labels)
                            ? ""
                            : "models: [predictor] # add score, to generate and to search by diffusion\n",
                        path, draft.labels);
    if (database.labels.find("classes") || database.labels.find("task"))
      text += "  tasks: # features from `data embed`, to predict for tasks that have no rows\n";
  }
  if (!options.input_shapes.empty()) text += fmt::format("  input_shape: {}\n", yaml(options.input_shapes));
  if (data::network_column(database.labels)) text += "  layers: # profiles of operators, if you have any\n";
  text += "\nsplit:\n  test: 0.2 # the share that is held out. A split column in the table takes its place\n";
  write_output(options.out, text);
  if (!is_standard_output(options.out))
    guesses += fmt::format("Wrote {}. Look it over, and then:\n  {} train {}\n", options.out.string(),
                           shell_word(program_name()), shell_word(options.out.string()));
  return {guesses, {{"out", options.out.string()}}};
}

}  // namespace archcast::cli
