#include "cli/commands/init.hpp"

#include "api/config/draft.hpp"
#include "cli/console.hpp"
#include "cli/output.hpp"
#include "core/error.hpp"
#include "data/network_rows.hpp"

namespace archcast::cli {

Outcome init_config(const InitOptions& options) {
  namespace fs = std::filesystem;
  if (fs::exists(options.out)) fail("{}: it exists already; name another file with -o", options.out.string());
  const auto [database, draft] = api::draft_config(options.table, {.input_shapes = options.input_shapes});
  const std::string path =
      api::yaml_string(fs::proximate(options.table, fs::absolute(options.out).parent_path()).string());
  std::string text =
      "# Made by `archcast init`. Paths are relative to this file. docs/config.md lists every key.\nseed: 0\n";
  std::string guesses = draft.remarks;
  if (database.labels.empty()) {
    if (!database.operators.empty()) text += "space: onnx # it then predicts ONNX files\n";
    text += fmt::format(
        "\ndata:\n  layers: {}\n  networks: # a table of network, hardware and latency_ms, if whole networks were "
        "timed too\n",
        path);
  } else {
    text += fmt::format("space:{}\n{}\ndata:\n  table: {}\n{}", draft.space,
                        data::network_column(database.labels)
                            ? ""
                            : "models: [predictor] # add score, to generate and to search by diffusion\n",
                        path, draft.labels);
    if (database.labels.find("classes") || database.labels.find("task"))
      text += "  tasks: # features from `data embed`, to predict for tasks that have no rows\n";
  }
  if (!options.input_shapes.empty()) text += fmt::format("  input_shape: {}\n", api::yaml_string(options.input_shapes));
  if (data::network_column(database.labels)) text += "  layers: # profiles of operators, if you have any\n";
  text += "\nsplit:\n  test: 0.2 # the share that is held out. A split column in the table takes its place\n";
  write_output(options.out, text);
  if (!is_standard_output(options.out))
    guesses += fmt::format("Wrote {}. Look it over, and then:\n  {} train {}\n", options.out.string(),
                           shell_word(program_name()), shell_word(options.out.string()));
  return {guesses, {{"out", options.out.string()}}};
}

}  // namespace archcast::cli
