#include "eval/operator_times.hpp"

#include <algorithm>
#include <map>

#include "model/regressors/operator_regressor.hpp"

namespace archcast::eval {

OperatorTimes time_operators(const model::Predictor& predictor, const model::Output& output,
                             const space::Architecture& architecture, const Runner& runner) {
  const graph::Graph& network = *architecture.graph;
  model::Batch batch(predictor.features, std::span(&architecture, 1), {}, runner);
  OperatorTimes result{
      .file = network.file.filename().string(), .hardware = output.context, .total = output.predict(batch).front()};
  if (!output.quality_warning().empty()) result.warnings.push_back(output.quality_warning());
  if (result.total.outside)
    result.warnings.push_back(fmt::format("{} lies outside what the model of {} has seen: {}", result.file,
                                          output.title(), output.explain_outside(batch)));

  const model::OperatorRegressor& regressor = *model::as_operator_regressor(output.regressor);
  const data::Estimates times = regressor.predict_each(model::describe_operators(network), /*first_pays_call=*/false);
  result.nodes = {{.name = "(call)", .type = "(call)", .time = regressor.predict_call()}};
  result.types = {{.type = "(call)", .time = regressor.predict_call()}};
  std::map<std::string, OperatorTimes::Part> types;
  for (std::size_t at = 0; at < times.size(); ++at) {
    const graph::Operator& op = network.operators[at];
    const bool has_output = !op.outputs.empty() && op.outputs.front() != graph::Tensor::none;
    result.nodes.push_back({op.name.empty() ? fmt::format("node {}", at) : op.name, op.type,
                            has_output ? graph::format_shape(network.tensors[op.outputs.front()].shape) : "", 1,
                            op.macs, times[at]});

    OperatorTimes::Part& type =
        types.try_emplace(op.type, OperatorTimes::Part{.type = op.type, .nodes = 0, .time = {0}}).first->second;
    ++type.nodes;
    type.macs += op.macs;
    type.time = {type.time.value + times[at].value, type.time.low + times[at].low, type.time.high + times[at].high};
  }
  for (const auto& entry : types) result.types.push_back(entry.second);
  for (auto* parts : {&result.types, &result.nodes})
    std::ranges::stable_sort(*parts, std::greater(), [](const OperatorTimes::Part& part) { return part.time.value; });
  return result;
}

}  // namespace archcast::eval
