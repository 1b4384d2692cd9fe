#include "cli/commands/predict.hpp"

#include <string>
#include <vector>

#include "api/saved_run.hpp"
#include "cli/commands/predict_layers.hpp"
#include "io/csv.hpp"
#include "model/routing.hpp"

namespace archcast::cli {
namespace {

data::Table predict_table(const model::Predictor& predictor, data::Database database, const PredictOptions& options) {
  if (options.per_network && database.layers.empty())
    fail("{}: --per-network needs a layer table", options.table.string());
  if (options.per_network) return predict_networks(predictor, database.layers, options);
  if (database.labels.empty()) {
    if (database.layers.empty() && database.blocks.empty())
      fail("{}: to predict networks, give their layer table and --per-network", options.table.string());
    const data::Level level = database.layers.empty() ? data::Level::block : data::Level::layer;
    return predict_parts(predictor, database.*data::table_of(level).table, level, options);
  }

  data::Table& table = database.labels;
  const data::Context chosen = options.context.resolve();
  std::vector<data::Subject> subjects = api::subjects_for(predictor, table);
  for (data::Subject& subject : subjects) subject.context = subject.context.overridden_by(chosen);
  if (options.per_layer) return predict_breakdown(predictor, table, subjects, options);

  model::check_chosen_context(predictor, chosen);
  add_estimate_columns(table,
                       predictor.predict(subjects, options.runner, [&](std::size_t row) { return table.place(row); }));
  return std::move(table);
}

}  // namespace

void add_estimate_columns(data::Table& table, const model::Predictions& predictions) {
  for (std::size_t label = 0; label < predictions.labels.size(); ++label) {
    for (const auto& [ending, member] :
         {std::pair("_pred", &data::Estimate::value), {"_lo", &data::Estimate::low}, {"_hi", &data::Estimate::high}}) {
      Strings cells;
      cells.reserve(table.rows());
      for (const data::Estimate& estimate : predictions.estimates[label])
        cells.push_back(format_number(estimate.*member, 8));
      table.set_column(predictions.labels[label] + ending, std::move(cells));
    }
  }
}

Outcome predict(const PredictOptions& options) {
  check_not_input(options.out, options.run, options.table);
  const model::Predictor predictor = api::load_predictor(options.run, options.runner);
  require_outputs(predictor, options.run);
  io::ReadOptions read = options.read;
  read.convert_units = false;  // The table's own columns are passed through as they are.
  const data::Table table =
      predict_table(predictor, api::read_for_run(options.table, options.run, predictor, read, options.runner), options);
  io::write_csv(options.out, table);

  Strings labels;
  for (const std::string& key : table.keys()) {
    if (key.ends_with("_pred")) labels.push_back(key.substr(0, key.rfind('_')));
  }
  return {fmt::format("Wrote {} with {} to {}\n", count_of(table.rows(), "row"), listing(labels, "and"),
                      options.out.string()),
          {{"out", options.out.string()}, {"rows", table.rows()}, {"labels", labels}}};
}

}  // namespace archcast::cli
