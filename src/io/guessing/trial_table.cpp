#include "io/guessing/trial_table.hpp"

#include "data/conditions.hpp"
#include "data/trials.hpp"
#include "graph/onnx_files.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "io/importers/tuners/wandb.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

bool spells_an_architecture(const std::string& cell) {
  constexpr std::size_t long_string = 80;
  return cell.find('|') != std::string::npos || graph::names_onnx_file(cell) ||
         (cell.size() > long_string &&
          (cell.find_first_not_of("0123456789-_.dew") == std::string::npos || cell.starts_with('{')));
}

bool lists_architectures_or_layers(const data::Frame& table) {
  if (std::ranges::any_of(table.headers(), spells_an_architecture)) return true;
  // A tuner's table may have a variable called `arch` or `op`, or its settings as a dict.
  const bool of_tuner = data::state_column(table) || is_tuner_export(table);
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const std::string& key = table.keys()[column];
    const bool is_ours =
        key.ends_with("_float_mean") || position({"arch", "architecture", "sub_network", "ks", "op", "operator",
                                                  "operation", "block", "network", "in_c", "cin", "out_hw"},
                                                 key);
    if ((is_ours && !of_tuner) || ((is_ours || !of_tuner) && spells_an_architecture(table.text(0, column))))
      return true;
  }
  return table.find("d") && table.find("e") && table.find("w") && !table.cell(0, table.find("d")).number();
}

}  // namespace

std::optional<data::Frame> read_table_of_variables(const Input& input, const ReadOptions& options,
                                                   const Runner& runner) {
  const Path& file = input.path();
  const bool is_text =
      std::filesystem::is_regular_file(file) && position({".csv", ".tsv", ".txt"}, inner_extension(file));
  // A column that is mapped to `arch` has another header, and so would be taken for a variable.
  if ((input.table() == nullptr && !is_text) || options.columns.contains("arch")) return std::nullopt;
  data::Frame table =
      input.table() != nullptr ? *input.table() : parse_csv(read_table_text(file, options, runner), file.string(), {});
  flatten_wandb_columns(table);
  if (table.empty() || lists_architectures_or_layers(table)) return std::nullopt;

  name_tuner_columns(table);
  for (const std::string& header : options.ignored) {
    if (!ignore_column(table, header)) table.require(header);  // This lists the columns.
  }
  for (const auto& [name, header] : options.columns) table.alias(table.require(header), data::column_key(name));
  return table;
}

}  // namespace archcast::io
