#include "api/config/draft.hpp"
#include "cli/command.hpp"
#include "core/error.hpp"
#include "data/label_spec.hpp"
#include "data/network_rows.hpp"
#include "io/settings.hpp"

namespace archcast::cli {
namespace {

struct InitOptions : api::DraftOptions {
  Path table;
  Path out = "config.yaml";
};

std::string space_section(const Json& space) {
  if (space.is_string()) return fmt::format("space: {} # docs/spaces.md lists the others\n", io::format_yaml(space));
  if (!space.contains("variables"))
    return fmt::format("space: {} # widen it if the table does not fill it\n", io::format_yaml(space));
  std::string text = "space:\n  kind: columns\n  variables: # widen any range or list that the table does not fill\n";
  for (const auto& [name, settings] : space["variables"].items())
    text += fmt::format("    {}: {}\n", io::format_yaml(name), io::format_yaml(settings));
  return text;
}

std::string labels_section(const api::ConfigDraft& draft) {
  std::string text = "  labels: # its results; keep those that are to be predicted\n";
  for (const auto& [name, label] : draft.labels.items()) {
    const bool has_direction = label.contains("better") || data::default_label(name).direction;
    text += fmt::format("    {}: {}{}\n", io::format_yaml(name), io::format_yaml(label),
                        has_direction ? "" : " # you may declare better: higher, or lower");
  }
  for (const std::string& name : draft.further_labels)
    text += fmt::format("    # {}: {{}} # a further label, if you want it predicted\n", io::format_yaml(name));
  return text;
}

/// Writes a commented config for what the table holds. It replaces no file.
Outcome init_config(const InitOptions& options) {
  namespace fs = std::filesystem;
  if (fs::exists(options.out)) fail("{}: it exists already; name another file with -o", options.out.string());
  const api::ConfigDraft draft = api::draft_config(options.table, options, console_runner());
  const data::Database& database = draft.database;
  const bool has_files = data::network_column(database.labels).has_value();
  const std::string path =
      io::format_yaml(fs::proximate(options.table, fs::absolute(options.out).parent_path()).string());

  std::string text =
      "# Made by `archcast init`. Paths are relative to this file. docs/config.md lists every key.\nseed: 0\n";
  if (database.labels.empty()) {
    if (!database.operators.empty()) text += "space: onnx # it then predicts ONNX files\n";
    text += fmt::format(
        "\ndata:\n  layers: {}\n  networks: # a table of network, hardware and latency_ms, if whole networks were "
        "timed too\n",
        path);
  } else {
    text += fmt::format("{}{}\ndata:\n  table: {}\n{}", space_section(draft.space),
                        has_files ? "" : "models: [predictor] # add score, to generate and to search by diffusion\n",
                        path, labels_section(draft));
    if (!options.task_features.empty()) {
      text += fmt::format("  task_features: {}\n", io::format_yaml(options.task_features));
    } else if (database.labels.find("classes") || database.labels.find("task")) {
      text += "  tasks: # features from `data embed`, to predict for tasks that have no rows\n";
    }
  }
  const io::ReadOptions& read = options.read;
  if (!read.inputs.shapes.empty()) text += fmt::format("  input_shape: {}\n", io::format_yaml(read.inputs.shapes));
  if (!read.encoding.empty()) text += fmt::format("  encoding: {}\n", io::format_yaml(read.encoding));
  if (!options.step.empty()) text += fmt::format("  step: {}\n", io::format_yaml(options.step));
  if (!read.ignored.empty()) text += fmt::format("  ignore: {}\n", io::format_yaml(read.ignored));
  if (has_files) text += "  layers: # profiles of operators, if you have any\n";
  text += "\nsplit:\n  test: 0.2 # the share that is held out. A split column in the table takes its place\n";
  write_output(options.out, text);

  std::string remarks;
  for (const std::string& remark : draft.remarks) remarks += remark + '\n';
  if (!is_standard_output(options.out))
    remarks += fmt::format("Wrote {}. Look it over, and then:\n  {} train {}\n", options.out.string(),
                           shell_word(program_name()), shell_word(options.out.string()));
  return {remarks, {{"out", options.out.string()}}};
}

}  // namespace

void add_init(CLI::App& app) {
  const Command command(app, "init", "Write a commented config for a table", "init mine.csv -o mine.yaml", init_config);
  command.need("TABLE", command.options().table, "Measured architectures, a tuner's trials, ONNX files or layers");
  InitOptions& options = command.options();
  command.take("--labels", options.labels, "The columns to predict (default: those that look like results)")
      ->type_name("HEADER")
      ->delimiter(',');
  command.take("--variables", options.variables, "Columns that were set before each trial, whatever they look like")
      ->type_name("HEADER")
      ->delimiter(',');
  command.take("--task-features", options.task_features, "Columns that describe each row's task by numbers")
      ->type_name("HEADER")
      ->delimiter(',');
  command.take("--step", options.step, "The column of steps, in a table of learning curves")->type_name("HEADER");
  command.take("--ignore", options.read.ignored, "A column that is neither")->type_name("HEADER");
  command.take("--input-shape", options.read.inputs.shapes, "Fix an ONNX model's dynamic sizes, as image=1x3x224x224")
      ->type_name("NAME=SHAPE")
      ->join(' ');
  command.take_encoding(options.read);
  command.take_output(OutputKind{"a config", {".yaml", ".yml"}, true}, "The config to write (default: config.yaml)");
}

}  // namespace archcast::cli
