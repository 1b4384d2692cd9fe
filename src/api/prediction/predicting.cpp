#include "api/prediction/predicting.hpp"

#include "api/run/spaces.hpp"

#include "api/prediction/curve_ends.hpp"
#include "api/prediction/layers.hpp"
#include "api/prediction/operators.hpp"
#include "api/result_columns.hpp"
#include "api/run/reading.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "data/stated_costs.hpp"
#include "data/variable_columns.hpp"
#include "graph/onnx_files.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

/// Writes the value of each numeric variable into the table, and says where one was assumed.
void state_numbers(data::Frame& table, const std::vector<data::Subject>& subjects, const model::Predictor& predictor,
                   const Runner& runner) {
  const auto& variables = predictor.space->numbers();
  for (std::size_t index = 0; index < variables.size(); ++index) {
    if (variables[index].continuous) continue;
    const auto column = data::find_variable(table, variables[index].name);
    Cells cells = column ? table.cells(*column) : Cells(table.rows());
    std::size_t assumed = 0;
    for (std::size_t row = 0; row < cells.size(); ++row) {
      const double stated = subjects[row].architecture.numbers[index];
      assumed += stated == space::unstated ? 1 : 0;
      if (cells[row].blank() || cells[row].number())
        cells[row] = variables[index].value_of(stated == space::unstated ? predictor.usual_numbers[index] : stated);
    }
    const std::string key = data::variable_key(variables[index].name);
    table.set_column(table.find(key) ? key : variables[index].name, std::move(cells));
    if (assumed == 0) continue;
    const bool is_the_only_one = !predictor.seen_numbers.empty() && predictor.seen_numbers[index].size() == 1;
    const std::string message =
        fmt::format("{}: {} {} is assumed for {} with none", table.name(), variables[index].name,
                    predictor.usual_numbers[index], count_of(assumed, "row"));
    is_the_only_one ? runner.note("{}, as the run has seen no other", message) : runner.warn("{}", message);
  }
}

PredictedTable predict_architectures(const Run& run, data::Frame table, const PredictOptions& options) {
  const model::Predictor& predictor = run.predictor;
  const data::Context chosen = options.context.resolve(predictor, options.runner);
  std::vector<data::Subject> subjects = data::parse_subjects(table, *predictor.space, options.runner);
  // A table's own cells pass through as they are, but a file that was named directly needs a path.
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (graph::names_onnx_file(table.source(row)))
      table.set(row, table.require("arch"), data::path_from(options.out, table.source(row)));
  }
  state_numbers(table, subjects, predictor, options.runner);
  complete_subjects(predictor, table, subjects);
  try {
    data::check_widths(table, *predictor.space, [](std::size_t /*row*/) { return true; });
  } catch (const UserError& error) {
    options.runner.warn("{}. Every row is predicted at the run's width", error.what());
  }
  data::check_stated_costs(table, subjects, *predictor.space, options.runner);
  for (data::Subject& subject : subjects) subject.context = subject.context.overridden_by(chosen);
  if (options.per_layer && predictor.space->has_points() && predictor.space->is_timed_by_graphs())
    fail("{} is for the layers of a space, or for an ONNX file; `build` writes a point's file",
         option_name("per-layer"));
  if (options.per_layer && subjects.front().architecture.graph)
    return predict_operators(predictor, table, subjects, options.runner);
  if (options.per_layer) return predict_breakdown(run, table, subjects, options);

  model::check_chosen_context(predictor, chosen);
  const model::Predictions predictions = has_curves_for(predictor, table)
                                             ? predict_from_curves(predictor, table, subjects, options.runner)
                                             : predictor.predict(subjects, options.runner, table.places());
  add_graph_costs(table, *predictor.space, data::architectures_of(subjects), options.runner);
  PredictedTable result{std::move(table)};
  result.add(predictions);
  return result;
}

}  // namespace

void PredictedTable::add(const model::Predictions& predictions) {
  const auto& [labels, estimates] = predictions;
  for (std::size_t label = 0; label < labels.size(); ++label) add_estimates(table, labels[label], estimates[label]);
  for (std::size_t label = 0; label < labels.size(); ++label) {
    add_outside_marks(table, labels[label], estimates[label]);
    if (!std::ranges::all_of(estimates[label],
                             [](const data::Estimate& estimate) { return std::isnan(estimate.value); }))
      outside[labels[label]] = std::ranges::count_if(estimates[label], &data::Estimate::outside);
  }
}

PredictedTable predict_table(const Run& given, const io::Inputs& tables, const PredictOptions& options) {
  given.require_outputs();
  const std::optional<Run> moved = run_for_space(given, options.space, tables.front(), options.runner);
  const Run& run = moved ? *moved : given;
  const model::Predictor& predictor = run.predictor;
  io::ReadOptions read = options.read;

  read.needs_labels = false;  // The table's own columns are passed through as they are.
  data::Database database = read_for_run(tables, run.identity, predictor, read, options.runner);

  const std::string name = tables.front().name();
  if (database.labels.empty() && (!predictor.space->has_points() || !database.operators.empty()))
    fail("{}: it lists no architectures or ONNX files; a profile is only for learning from", name);
  if (options.per_network && database.layers.empty())
    fail("{}: {} needs a layer table", name, option_name("per-network"));
  if (options.per_network) return predict_networks(predictor, database.layers, options);
  if (!database.labels.empty()) return predict_architectures(run, std::move(database.labels), options);
  if (database.layers.empty() && database.blocks.empty())
    fail("{}: to predict networks, give their layer table and {}", name, option_name("per-network"));
  const data::Level level = database.layers.empty() ? data::Level::block : data::Level::layer;
  return predict_parts(predictor, database.*data::table_of(level).table, level, options);
}

}  // namespace archcast::api
