#include "api/config/draft_columns.hpp"

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/column_roles.hpp"
#include "data/label_spec.hpp"
#include "data/trials.hpp"
#include "data/variable_inference.hpp"
#include "graph/onnx_files.hpp"
#include "io/csv.hpp"
#include "io/importers/wandb.hpp"
#include "io/source_text.hpp"
#include "space/columns/column_space.hpp"

namespace archcast::api {
namespace {

/// On one line, as in {low: 2, high: 6}.
std::string yaml_flow(const Json& value) {
  if (value.is_string()) return yaml_text(value);
  if (value.is_number()) return format_number(value);
  if (!value.is_structured()) return dump(value, -1);
  Strings parts;
  for (const auto& [key, item] : value.items())
    parts.push_back((value.is_object() ? yaml_text(key) + ": " : "") + yaml_flow(item));
  return value.is_object() ? '{' + join(parts, ", ") + '}' : '[' + join(parts, ", ") + ']';
}

bool spells_an_architecture(const std::string& cell) {
  constexpr std::size_t long_string = 80;
  return cell.find('|') != std::string::npos || graph::names_onnx_file(cell) ||
         (cell.size() > long_string &&
          (cell.find_first_not_of("0123456789-_.dew") == std::string::npos || cell.starts_with('{')));
}

void add_labels(const data::Frame& table, const data::ColumnRoles& roles, ConfigDraft& draft) {
  const char* per = table.find("task") ? ", per: task" : (table.find("hardware") ? ", per: hardware" : "");
  draft.labels = "  labels: # its results; keep those that are to be predicted\n";
  for (const std::size_t column : roles.results) {
    const std::string& name = table.keys()[column];
    if (!data::has_guessed_direction(name)) {
      draft.labels += fmt::format("    {}: {{}}\n", name);
      continue;
    }
    const std::string_view better = data::better_names[static_cast<int>(data::default_label(name).better)];
    draft.labels += fmt::format("    {}: {{better: {}{}}} # a guess from its name\n", yaml_text(name), better, per);
    draft.remarks += fmt::format("For {}, {} is taken to be better.\n", name, better);
  }
  for (const std::size_t column : roles.side_results) {
    draft.labels +=
        fmt::format("    # {}: {{}} # a further label, if you want it predicted\n", yaml_text(table.keys()[column]));
    draft.remarks += fmt::format("Left out, though it could be a further label: {}\n", table.keys()[column]);
  }
}

}  // namespace

std::optional<data::Frame> read_table_of_variables(const io::Input& input) {
  const Path& file = input.path();
  const bool is_text =
      std::filesystem::is_regular_file(file) && position({".csv", ".tsv", ".txt"}, io::inner_extension(file));
  if (input.table() == nullptr && !is_text) return std::nullopt;
  data::Frame table = input.table() != nullptr ? *input.table() : io::read_csv(file, {});
  io::flatten_wandb_columns(table);
  if (table.empty() || std::ranges::any_of(table.headers(), spells_an_architecture)) return std::nullopt;
  // A tuner's table may have a variable called `arch` or `op`.
  const bool of_tuner = data::state_column(table) || data::is_optuna_table(table);
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const std::string& key = table.keys()[column];
    const bool is_ours =
        key.ends_with("_float_mean") || position({"arch", "architecture", "sub_network", "ks", "op", "operator",
                                                  "operation", "block", "network", "in_c", "cin", "out_hw"},
                                                 key);
    if ((is_ours && !of_tuner) || ((is_ours || !of_tuner) && spells_an_architecture(table.text(0, column))))
      return std::nullopt;
  }
  const bool of_resnet =
      table.find("d") && table.find("e") && table.find("w") && !parse_number(table.text(0, table.find("d")));
  return of_resnet ? std::nullopt : std::optional(std::move(table));
}

ConfigDraft draft_columns(const data::Frame& table, const Strings& labels) {
  const data::ColumnRoles roles = data::guess_roles(table, labels);
  ConfigDraft draft{.space = "\n  kind: columns\n  variables: # widen any range or list that the table does not fill"};
  std::map<std::string, Strings> left_out;
  for (const auto& [header, reason] : roles.left_out) left_out[reason].push_back(excerpt(header));
  for (const auto& [reason, headers] : left_out)
    draft.remarks += fmt::format("Left out, since {}: {}\n", reason, join(headers, ", "));
  if (roles.variables.empty() || roles.results.empty())
    fail(
        "{}: there is no column \"arch\", and none that looks like a {}; its columns are {}\n{}Write the space by "
        "hand, as docs/spaces.md shows",
        table.name(), roles.variables.empty() ? "variable" : "result", listing(table.headers(), "and"), draft.remarks);
  if (roles.variables.size() > limits::variables)
    fail("{}: it has {} variables, and the most is {}", table.name(), roles.variables.size(), limits::variables);

  const Json variables = data::infer_variables(table, roles.variables);
  with_place([&] { return table.name(); }, [&] { space::make_column_space({.settings = {{"variables", variables}}}); });
  Strings names;
  for (const auto& [name, settings] : variables.items()) {
    draft.space += fmt::format("\n    {}: {}", yaml_text(name), yaml_flow(settings));
    names.push_back(name);
  }
  draft.remarks.insert(0, fmt::format("Taken for variables: {}\n", join(names, ", ")));
  if (labels.empty()) add_labels(table, roles, draft);
  return draft;
}

}  // namespace archcast::api
