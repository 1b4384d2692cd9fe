#include "cli/command.hpp"
#include "cli/commands/adapt.hpp"
#include "cli/commands/evaluate.hpp"
#include "cli/commands/explain.hpp"
#include "cli/commands/export.hpp"
#include "cli/commands/init.hpp"
#include "cli/commands/predict.hpp"
#include "cli/commands/suggest.hpp"
#include "cli/commands/train.hpp"

namespace archcast::cli {
namespace {

constexpr const char* run_help = "A run folder, a model file or an export";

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
  command.take("--ignore", options.read.ignored, "A column that is neither")->type_name("HEADER");
  command.take_input_shapes(options.read.input_shapes);
  command.take_encoding(options.read);
  command.take_output(OutputKind{"a config", {".yaml", ".yml"}, true}, "The config to write (default: config.yaml)");
}

void add_train(CLI::App& app) {
  const Command command(app, "train", "Train from a config, evaluate on held-out rows, and export",
                        "train configs/accuracy.yaml --set data.table=mine.csv --out runs/mine", train);
  TrainOptions& options = command.options();
  command.need("CONFIG", options.config, "A YAML file");
  command.take_overrides(options.overrides);
  command.take_output(OutputKind{}, "The run folder (default: a new one in runs/)");
  command.app().add_flag("--resume", options.resume, "Go on from the run's checkpoint");
  command.take_runner(options.runner);
  command.take_precision(options.runner);
}

void add_eval(CLI::App& app) {
  const Command command(app, "eval", "Evaluate a run on its test split, or on a table", "eval runs/mine new_labels.csv",
                        evaluate_run);
  EvalOptions& options = command.options();
  command.need("RUN", options.run, run_help);
  command.take("TABLE", options.table, "Measured architectures");
  command
      .take("--against", options.against,
            "Another run: say which is better on the same rows, and whether that is chance")
      ->transform([](const std::string& path) { return find_shipped(path).string(); });
  command.take_context(options.context);
  command.take_columns(options.read);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void add_predict(CLI::App& app) {
  const Command command(app, "predict", "Add predictions and 90% intervals to a table",
                        "predict runs/mine candidates.csv -o ranked.csv", predict);
  PredictArguments& options = command.options();
  command.need("RUN", options.run, run_help);
  command.need("TABLE", options.tables, "Architectures, layers or blocks; or ONNX files, or a folder of them");
  auto* sum = command.app().add_flag("--per-network", options.per_network,
                                     "A row for each network and hardware of a layer table");
  command.app()
      .add_flag("--per-layer", options.per_layer,
                "A row for each layer of each architecture, or each operator of an ONNX file")
      ->excludes(sum);
  command.need_output(table_output(), "The CSV file to write");
  command.take_context(options.context);
  command.take_columns(options.read);
  command.take_runner(options.runner);
}

void add_explain(CLI::App& app) {
  const Command command(app, "explain", "Show what each choice does to each label, or where an ONNX model's time goes",
                        "explain runs/mine best.csv -o why.html", explain_run);
  ExplainArguments& options = command.options();
  command.need("RUN", options.run, run_help);
  command.take("TABLE", options.table, "Architectures to explain one by one; or an ONNX file, or a folder of them");
  command.take_output(OutputKind{"a page", {".html", ".htm"}, true}, "The page to write");
  command.take_context(options.context);
  command.take_columns(options.read);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void add_export(CLI::App& app) {
  const Command command(app, "export", "Write a run's model as TorchScript or safetensors",
                        "export runs/mine -o mine.pt", export_run);
  command.need("RUN", command.options().run, run_help);
  command.need_output(std::nullopt, "The file to write");
  command.take("--model", command.options().model, "Which to write (default: the predictor, if the run has one)")
      ->check(CLI::IsMember({"predictor", "score"}));
  command
      .take("--format", command.options().format, "Default: safetensors if the file's name ends so, else torchscript")
      ->transform(CLI::IsMember({"torchscript", "safetensors"}, CLI::ignore_case));
  command.app().add_flag("--compact", command.options().compact,
                         "A small copy that needs no LibTorch, and holds none of your rows");
  command.take("--hardware", command.options().hardware, "The hardware that the compact copy keeps (default: all)")
      ->delimiter(',')
      ->needs("--compact");
  command.take_seed(command.options().seed);
}

void add_adapt(CLI::App& app) {
  const Command command(app, "adapt", "Add new hardware or a new task from a few measurements",
                        "adapt runs/mine phone.csv --out runs/phone", adapt_run);
  AdaptArguments& options = command.options();
  command.need("RUN", options.run, run_help);
  command.need("TABLE", options.table, "Three measurements or more");
  command.need_output(OutputKind{}, "The new run folder");
  command.take("--hardware", options.context.hardware,
               "The new hardware's name (default: the table's column, or its file name)");
  command.take("--task", options.context.task, "The new task's name (default: the same)");
  command.take("--space", options.space, "The table's space, if it is another OFA width than the run's");
  command.app().add_flag("--update", options.update, "Allow replacing hardware or a task that the run already knows");
  command.take_columns(options.read);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void add_suggest(CLI::App& app) {
  const Command command(app, "suggest", "Pick the architectures most worth measuring next",
                        "suggest runs/mine -n 10 -o picks.csv", suggest_rows);
  SuggestArguments& options = command.options();
  command.need("RUN", options.run, run_help);
  command.take_count("-n", options.count, "How many to pick", 2000)->required();
  command.need_output(table_output(), "The CSV file to write");
  command.take_goals(options.aim);
  command.app().add_flag("--noisy", options.noisy,
                         "With a goal: repeats of a trial differ, so one may be picked again");
  command.take("--measured", options.measured, "A table of what has been measured on the new hardware or task so far");
  command
      .take("--candidates", options.aim.candidates,
            "A table, or a folder of ONNX files, to pick from (default: the whole space)")
      ->excludes("--resolution");
  command.take_input_shapes(options.input_shapes);
  command.app().add_flag("--explore", options.aim.explore, "Allow picks outside what the run has seen");
  command.take("--label", options.label,
               "What will be measured (default: the goal, or else latency_ms if the run has it)");
  command.take("--hardware", options.aim.context.hardware, "Count the run's own rows of this hardware as measured");
  command.take("--task", options.aim.context.task, "The same for a task");
  command.take_runner(options.runner);
  command.take_seed(options.aim.seed);
}

}  // namespace

void add_model_commands(CLI::App& app) {
  add_init(app);
  add_train(app);
  add_eval(app);
  add_predict(app);
  add_explain(app);
  add_export(app);
  add_adapt(app);
  add_suggest(app);
}

}  // namespace archcast::cli
