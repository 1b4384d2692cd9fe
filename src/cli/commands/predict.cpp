#include "api/prediction/predicting.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_arguments.hpp"

namespace archcast::cli {
namespace {

struct PredictArguments : api::PredictOptions {
  Path run;
  Paths tables;
};

Outcome predict(const PredictArguments& options) {
  for (const Path& table : options.tables) check_not_input(options.out, options.run, table);
  const auto [table, outside] =
      api::predict_table(api::Run::load_model(options.run, options.runner), options.tables, options);
  write_table(options.out, table);
  Strings labels;
  for (const auto& entry : outside.items()) labels.push_back(entry.key());
  return {fmt::format("Wrote {} with {} to {}\n", count_of(table.rows(), "row"), listing(labels, "and"),
                      output_name(options.out)),
          {{"out", options.out.string()}, {"rows", table.rows()}, {"labels", labels}, {"outside", outside}}};
}

}  // namespace

void add_predict(CLI::App& app) {
  const Command command(app, "predict", "Add predictions and 90% intervals to a table",
                        "predict runs/mine candidates.csv -o ranked.csv", predict);
  PredictArguments& options = command.options();
  command.need_run();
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
  command.take_other_space(options.space);
  command.take_runner(options.runner);
}

}  // namespace archcast::cli
