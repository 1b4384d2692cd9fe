#include "api/prediction/operators.hpp"

#include <numeric>

#include "model/regressors/operator_regressor.hpp"
#include "model/routing.hpp"

namespace archcast::api {
namespace {

std::string shapes_of(const graph::Graph& network, const std::vector<int>& tensors) {
  Strings shapes;
  for (const int id : tensors) {
    if (id != graph::Tensor::none) shapes.push_back(graph::format_shape(network.tensors[id].shape));
  }
  return join(shapes, " ");
}

}  // namespace

PredictedTable predict_operators(const model::Predictor& predictor, const data::Frame& table,
                                 const std::vector<data::Subject>& subjects, const Runner& runner) {
  const data::LabelSpec label = data::default_label(data::latency_label);
  if (predictor.outputs_of(label.name).empty())
    fail("only {} is a sum over operators, and this run does not predict it", label.name);
  // This gives the warnings about the whole networks.
  predictor.predict_label(label, subjects, runner, table.places());

  model::Router router(predictor, runner);
  PredictedTable result{
      data::Frame({"network", "hardware", "position", "name", "operator", "kind", "inputs", "outputs", "macs"})};
  data::Estimates estimates;
  Cells shares;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const model::Output& output =
        *with_place([&] { return table.place(row); }, [&] { return &router.require(label, subjects[row].context); });
    const graph::Graph& network = *subjects[row].architecture.graph;
    const std::vector<model::OperatorTraits> operators = model::describe_operators(network);
    const data::Estimates own = model::as_operator_regressor(output.regressor)->predict_each(operators);
    const double total = std::accumulate(own.begin(), own.end(), 0.0,
                                         [](double sum, const data::Estimate& one) { return sum + one.value; });
    for (std::size_t at = 0; at < operators.size(); ++at) {
      const graph::Operator& op = network.operators[at];
      result.table.add_row({table.text(row, table.find("arch")), output.context, at, op.name, op.type,
                            std::string(graph::name_of(operators[at].kind)), shapes_of(network, op.inputs),
                            shapes_of(network, op.outputs), std::llround(op.macs)});
      estimates.push_back(own[at]);
      shares.emplace_back(own[at].value / total);
    }
  }
  result.add({{label.name}, {estimates}});
  result.table.set_column("share", std::move(shares));
  return result;
}

}  // namespace archcast::api
