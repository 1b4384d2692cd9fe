#include "cli/command.hpp"
#include "cli/commands/compare.hpp"
#include "cli/commands/formula.hpp"
#include "cli/commands/study.hpp"

namespace archcast::cli {
namespace {

void add_study(CLI::App& app) {
  const Command command(app, "study", "Learning curves: how many samples each regressor needs",
                        "study configs/study.yaml --set data.layers=mine.csv --out runs/study", study);
  StudyOptions& options = command.options();
  command.need("CONFIG", options.config, "A YAML file");
  command.take_overrides(options.overrides);
  command.need_output(OutputKind{}, "The folder to write, or that of a study to go on with");

  command.take_runner(options.runner);
}

void add_compare(CLI::App& app) {
  const Command command(app, "compare", "Speed-ups of backends or hardware over a baseline, by layer",
                        "compare logs --baseline ansor -o speedups.csv", compare);
  CompareOptions& options = command.options();
  command.need("SOURCE", options.sources, "Files or folders of layers, in any format that archcast reads");
  command.need("--baseline", options.baseline, "A backend, a hardware, or HARDWARE/BACKEND");
  command.need_output(table_output(), "The CSV file to write; the chart goes beside it as SVG and HTML");
  command.take("--hardware", options.read.hardware, "Keep only this hardware's rows");
  command.take_columns(options.read);
}

void add_formula(CLI::App& app) {
  const Command command(app, "formula", "Evolve a readable formula for a column of a table",
                        "formula layers.csv --where op=conv2d --label latency_ms --seconds 60 --out runs/formula",
                        find_formula);
  FormulaOptions& options = command.options();
  command.need("TABLE", options.table, "Layers, or any table of numbers");
  command.take("--label", options.label, "The column to predict (default: latency_ms)");
  command.need_output(OutputKind{}, "The folder to write");
  command
      .take("--seconds", options.evolution.seconds, "Plan the work that one core does in this time, and stop by then")
      ->check(CLI::Range(0.001, 1e7).description(""));
  command.take("--inputs", options.inputs, "The columns to use (default: all numeric ones that vary)")->delimiter(',');
  command.take_pairs("--where", "COLUMN=VALUE", "Keep only these rows",
                     [&options](const std::string& column, const std::string& value) {
                       return options.where.emplace(column, value).second;
                     });
  command.take("--hardware", options.read.hardware, "Keep only this hardware's layers");
  auto* labels = command.take("--labels", options.labels,
                              "A file of labels, for a TABLE of bare numbers with the count of columns first");
  labels->excludes("--hardware");
  command.take_choice("--error", options.error, formula_error_names,
                      "auto is relative, or absolute if the label reaches zero, or classes if it is 0 or 1");
  command.take("--at-most", options.at_most, "Classify rows by whether the label is within this budget")
      ->excludes("--error");
  command.take("--size", options.evolution.most_size, "The most instructions")
      ->check(CLI::Range(5, analysis::formula::longest_program).description(""));
  command.take("--operations", options.operations, "Those to use, such as add,mul,div,max (default: all)")
      ->delimiter(',');
  command.take_count("--population", options.evolution.population, "Programs in each generation");
  command.take_count("--generations", options.evolution.generations, "Run so many, if the seconds allow");
  command.take_columns(options.read);
  command.take_runner(options.runner);
  command.take_seed(options.evolution.seed);
}

}  // namespace

void add_analysis_commands(CLI::App& app) {
  add_study(app);
  add_compare(app);
  add_formula(app);
}

}  // namespace archcast::cli
