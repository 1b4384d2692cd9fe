#include "cli/commands/predict.hpp"

#include "cli/commands/run_arguments.hpp"
#include "cli/output.hpp"

namespace archcast::cli {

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

}  // namespace archcast::cli
