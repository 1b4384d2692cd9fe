#include "api/config/draft.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/config/config.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/conditions.hpp"
#include "data/dataset.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/serial.hpp"
#include "data/stated_costs.hpp"
#include "io/column_types.hpp"
#include "io/guessing/trial_table.hpp"
#include "io/guessing/variables.hpp"
#include "io/sources.hpp"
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

/// Whether a column says what was measured, or is a cost that archcast counts itself.
bool describes_the_subject(const data::Frame& table, const std::string& key) {
  const data::ConditionColumns conditions(table);
  return key.starts_with(data::ignored_prefix) || position(data::subject_columns(), key) ||
         space::names_resolution(key) || space::names_width(key) ||
         position({"macs", "flops", "params", "seed", "index"}, key) ||
         std::ranges::count(conditions.columns() | std::views::values, table.require(key)) > 0;
}

void draft_labels_of_architectures(ConfigDraft& draft) {
  const data::Frame& table = draft.database.labels;
  Strings others;
  for (const std::string& key : table.keys()) {
    const bool numbers = std::ranges::any_of(
        table.cells(table.require(key)), [](const Value& cell) { return io::number_or_percentage(cell).has_value(); });
    if (!numbers || describes_the_subject(table, key)) continue;
    if (key == data::accuracy_label || key == data::latency_label) {
      draft.labels[key] = Json::object();
    } else {
      others.push_back(key);
    }
  }
  if (!draft.labels.empty()) return draft.further_labels.swap(others);
  if (others.empty())
    fail("{}: it has no column of numbers to learn; its columns are {}", table.name(), listing(table.headers(), "and"));
  for (const std::string& name : others) draft.labels[name] = Json::object();
}

Json describe_result(const data::Frame& table, const io::ColumnRole& result, bool describes_tasks) {
  const bool has_tasks = describes_tasks || table.find("task");
  Json label = Json::object();
  if (result.direction) label["better"] = *result.direction;
  if (data::default_label(data::column_key(result.name)).per == data::Per::none &&
      (has_tasks || table.find("hardware")))
    label["per"] = has_tasks ? data::Per::task : data::Per::hardware;
  return label;
}

ConfigDraft draft_columns(data::Frame table, const DraftOptions& options) {
  ConfigDraft draft;
  std::vector<io::ColumnRole> variables;
  std::map<std::string, Strings> left_out;
  for (const io::ColumnRole& one : io::guess_roles(table, {options.labels, options.variables})) {
    if (one.role == io::Role::variable) variables.push_back(one);
    if (one.role == io::Role::result)
      draft.labels[data::column_key(one.name)] = describe_result(table, one, !options.task_features.empty());
    if (one.role == io::Role::side_result) draft.further_labels.push_back(data::column_key(one.name));
    const std::string key = data::column_key(table.headers()[one.column]);
    if (one.role == io::Role::record && key != data::column_key(options.step) &&
        std::ranges::count(options.task_features, key, data::column_key) == 0)
      left_out[one.reason].push_back(excerpt(table.headers()[one.column]));
  }
  for (const auto& [reason, headers] : left_out)
    draft.remarks.push_back(fmt::format("Left out, since {}: {}", reason, join(headers, ", ")));
  for (const std::string& name : draft.further_labels)
    draft.remarks.push_back("Left out, though it could be a further label: " + name);
  if (variables.empty() || draft.labels.empty())
    fail("{}: there is no column \"arch\", and none that looks like a {}; name one with {}. Its columns are {}{}{}",
         table.name(), variables.empty() ? "variable" : "result",
         option_name(variables.empty() ? "variables" : "labels"), listing(table.headers(), "and"),
         draft.remarks.empty() ? "" : "\n", join(draft.remarks, "\n"));
  if (variables.size() > limits::variables)
    fail("{}: it has {} variables, and the most is {}", table.name(), variables.size(), limits::variables);

  const space::SpaceSpec spec{.name = "columns", .settings = {{"variables", io::infer_variables(table, variables)}}};
  with_place([&] { return table.name(); }, [&] { space::make_space(spec); });
  draft.space = space_setting(spec);
  Strings labels;
  for (const auto& label : draft.labels.items()) labels.push_back(label.key());
  draft.remarks.insert(draft.remarks.begin(), {"Taken for variables: " + join(space::variable_names(spec), ", "),
                                               "Taken for results: " + join(labels, ", ")});
  draft.database.labels = std::move(table);
  return draft;
}

}  // namespace

ConfigDraft draft_config(const io::Input& input, DraftOptions options, const Runner& runner) {
  if (!options.step.empty()) options.read.ignored.push_back(options.step);
  std::ranges::copy(options.task_features, std::back_inserter(options.read.ignored));
  if (auto table = io::read_table_of_variables(input, options.read, runner))
    return draft_columns(std::move(*table), options);
  ConfigDraft draft{io::read_sources({input}, options.read)};
  if (data::row_count(draft.database) == 0) fail("{}: it has no rows", input.name());
  const data::Frame& table = draft.database.labels;
  if (table.empty()) return draft;

  const auto own_space = space::space_holding(table.texts(table.require("arch")), table.places());
  const space::SpaceSpec spec = own_space ? *own_space : space::SpaceSpec{built_in_space(draft.database)};
  draft.space = space_setting(spec);
  draft.remarks.push_back("Taken for the space: " + spec.name);
  for (const std::string& label : options.labels) draft.labels[data::column_key(label)] = Json::object();
  if (options.labels.empty()) draft_labels_of_architectures(draft);
  return draft;
}

}  // namespace archcast::api
