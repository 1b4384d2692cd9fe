#include "api/config/draft.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/config/draft_columns.hpp"
#include "core/error.hpp"
#include "data/conditions.hpp"
#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/stated_costs.hpp"
#include "io/sources.hpp"
#include "space/cell/cell_space.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

/// The built-in space that the source names, or else that fits its architectures and any costs that it states.
std::string built_in_space(const data::Database& database) {
  if (database.space) return database.space->name;
  const data::Frame& table = database.labels;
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
std::string describe_cells(const data::Frame& table) {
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
  const Strings& archs = database.labels.texts(database.labels.require("arch"));
  if (data::network_column(database.labels)) return built_in_space(database);
  if (space::SpelledCell::recognises(archs.front())) return describe_cells(database.labels);
  if (archs.front().find('|') == std::string::npos || archs.front().find('~') != std::string::npos)
    return built_in_space(database) + " # docs/spaces.md lists the others";
  std::set<std::string> choices;
  for (const std::string& arch : archs) {
    for (const auto choice : split(arch, '|')) choices.insert(yaml_string(std::string(trim(choice))));
  }
  return fmt::format("{{kind: chain, positions: {}, choices: [{}]}} # add any that the table lacks",
                     split(archs.front(), '|').size(), join({choices.begin(), choices.end()}, ", "));
}

/// Whether a column says what was measured, or is a cost that archcast counts itself.
bool describes_the_subject(const data::Frame& table, const std::string& key) {
  const data::ConditionColumns conditions(table);
  return key.starts_with(data::ignored_prefix) || position(data::subject_columns(), key) ||
         space::names_resolution(key) || space::names_width(key) ||
         position({"macs", "flops", "params", "seed", "index"}, key) ||
         std::ranges::count(conditions.columns() | std::views::values, table.require(key)) > 0;
}

/// The lines of data.labels. `guesses` gets a line for each label whose direction is a guess.
std::string describe_labels(const data::Frame& table, std::string& guesses) {
  Strings known;
  Strings others;
  for (const std::string& key : table.keys()) {
    const bool numbers = std::ranges::any_of(table.texts(table.require(key)), [](const std::string& cell) {
      return parse_number(replace_all(cell, "%", "")).has_value();
    });
    if (numbers && !describes_the_subject(table, key))
      (key == data::accuracy_label || key == data::latency_label ? known : others).push_back(key);
  }
  if (known.empty() && others.empty())
    fail("{}: it has no column of numbers to learn; its columns are {}", table.name(), listing(table.headers(), "and"));

  std::string text =
      known.empty() ? "  labels: # its columns of numbers; keep those that are to be predicted\n" : "  labels:\n";
  for (const std::string& name : known) text += fmt::format("    {}: {{}}\n", yaml_string(name));
  for (const std::string& name : others) {
    const std::string_view better = data::better_names[static_cast<int>(data::default_label(name).better)];
    text += fmt::format("    {}{}: {{better: {}}} # {}\n", known.empty() ? "" : "# ", yaml_string(name), better,
                        known.empty() ? "a guess from its name" : "a further label, if you want it predicted");
    if (known.empty()) guesses += fmt::format("For {}, {} is taken to be better.\n", name, better);
  }
  return text;
}

}  // namespace

// JSON's strings are YAML's too.
std::string yaml_string(const std::string& text) { return dump(text, -1); }

std::string yaml_text(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  const bool word =
      !text.empty() && text.front() != '-' && std::ranges::all_of(text, is_plain) && lower(text) != "null";
  return word || (parse_number(text) && trim(text) == text) ? text : yaml_string(text);
}

DraftedTable draft_config(const io::Input& input, const io::ReadOptions& read, const Strings& labels) {
  // A column that is mapped to `arch` has another header, and so would be taken for a variable.
  std::optional<data::Frame> of_variables =
      read.columns.contains("arch") ? std::nullopt : read_table_of_variables(input);
  if (of_variables) {
    for (const std::string& header : read.ignored) {
      if (const auto column = of_variables->find(header)) of_variables->remove_column(*column);
    }
    for (const auto& [name, header] : read.columns)
      of_variables->alias(of_variables->require(header), data::column_key(name));
    ConfigDraft draft = draft_columns(*of_variables, labels);
    return {{.labels = std::move(*of_variables)}, std::move(draft)};
  }

  DraftedTable drafted{io::read_sources({input}, read)};
  if (data::row_count(drafted.database) == 0) fail("{}: it has no rows", input.name());
  if (drafted.database.labels.empty()) return drafted;
  drafted.draft.space = ' ' + describe_space(drafted.database);
  if (labels.empty()) drafted.draft.labels = describe_labels(drafted.database.labels, drafted.draft.remarks);
  return drafted;
}

}  // namespace archcast::api
