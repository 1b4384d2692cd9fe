#include "neural/torchscript/layer_script.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "data/layer_table.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "neural/layers/layer_model.hpp"
#include "neural/torch.hpp"
#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

constexpr const char* glue_source = R"(
def _index(self, output: int) -> Tensor:
    return self.block_slots.new_full([1], output)

def cost(self, layers: Tensor, output: int) -> Tensor:
    return self._cost(layers.to(self.values), self._index(output))

def network(self, layers: Tensor, output: int) -> Tensor:
    return self._total(self._terms(layers.to(self.values), self._index(output)).sum([0], True), output)
)";

constexpr const char* architectures_source = R"(
def architectures(self, nodes: Tensor, numbers: Tensor, output: int) -> Tensor:
    chosen = self._chosen_rows(nodes)
    sides = numbers.reshape([nodes.size(0), -1])[:, 0]
    distinct, which = torch._unique(sides.to(self.values), True, True)
    tables = [self._cost_table(distinct[at:at + 1], self._index(output)) for at in range(distinct.size(0))]
    terms = torch.matmul(chosen, torch.cat(tables, 1)).reshape([chosen.size(0), len(tables), -1])
    return self._total(terms[torch.arange(chosen.size(0), device=which.device), which], output)
)";

constexpr const char* layers_source = R"(
def _layer_output(self, label: str, hardware: Optional[str]) -> int:
    name = self.layer_contexts[0] if hardware is None else hardware
    if name not in self.layer_contexts or (hardware is None and self.layer_contexts.count(name) < len(self.layer_contexts)):
        raise AssertionError("hardware must be one of: " + ", ".join(self.layer_contexts))
    for output, context in enumerate(self.layer_contexts):
        if context == name and self.layer_labels[output] == label:
            return output
    return -1

def predict_layers(self, layers: Tensor, hardware: Optional[str] = None) -> Dict[str, Tensor]:
    result: Dict[str, Tensor] = {}
    for label in self.layer_labels:
        output = self._layer_output(label, hardware)
        if output >= 0 and label not in result:
            values = self.layers.cost(layers.reshape([-1, len(self.layer_columns)]), output)
            self._put(result, label, values)
            result[label + "_outside"] = values[:, 3] > 1e-6
            if "outside" not in result:
                result["outside"] = values[:, 3] > 1e-6
    return result

def predict_network(self, layers: Tensor, hardware: Optional[str] = None) -> Dict[str, Tensor]:
    result: Dict[str, Tensor] = {}
    values = self.layers.network(layers.reshape([-1, len(self.layer_columns)]), self._layer_output("latency_ms", hardware))
    self._put(result, "latency_ms", values)
    result["latency_ms_outside"] = values[:, 3] > 1e-6
    return result
)";

torch::jit::Module trace_layer_model(const TorchLayerModel& model, const space::Space& space) {
  LayerCosts& costs = model.costs();
  torch::jit::Module module = script_module("Layers", costs);
  const Tensor output = torch::zeros({1}, torch::kInt64);
  const Tensors examples{layer_tensor(std::array{graph::Layer{}, graph::Layer{}}), output};
  trace_method(module, "_cost", examples,
               [&](const Tensors& arguments) { return costs.cost(arguments[0], arguments[1]); });
  trace_method(module, "_terms", examples,
               [&](const Tensors& arguments) { return costs.terms(arguments[0], arguments[1]); });

  std::map<std::size_t, std::string> calls;
  for (const auto& [index, total] : model.totals()) {
    torch::jit::Module traced = script_module("Total", *total);
    trace_method(traced, "forward", {torch::ones({2, term::size}, torch::kFloat64)},
                 [&](const Tensors& terms) { return total->forward(terms.front()); });
    module.register_module(fmt::format("total{}", index), traced);
    calls[index] = fmt::format("self.total{}.forward(terms)", index);
  }
  module.define(dispatch_source("_total(self, terms: Tensor, index: int)", calls));
  module.define(glue_source);
  if (!costs.has_cost_table()) return module;

  trace_method(module, "_cost_table", {torch::full({1}, 32, torch::kFloat64), output},
               [&](const Tensors& arguments) { return costs.cost_table(arguments[0], arguments[1]); });
  trace_method(module, "_chosen_rows", {torch::zeros({2, space.nodes(), space.operations()})},
               [&](const Tensors& nodes) { return costs.chosen_rows(nodes.front()); });
  module.define(architectures_source);
  return module;
}

}  // namespace

bool register_layer_model(torch::jit::Module& module, const model::Predictor& predictor) {
  const model::LayerModel* layer_model = nullptr;
  Strings labels;
  Strings contexts;
  for (const model::Output& output : predictor.outputs) {
    const auto* regressor = dynamic_cast<const model::LayerRegressor*>(output.regressor.get());
    if (regressor == nullptr) continue;
    layer_model = &regressor->model();
    labels.resize(std::max<std::size_t>(labels.size(), regressor->index() + 1));
    contexts.resize(labels.size());
    labels[regressor->index()] = output.label;
    contexts[regressor->index()] = output.context;
  }
  if (layer_model == nullptr) return false;

  module.register_module("layers",
                         trace_layer_model({predictor.space, layer_model->tensors(), torch::kCPU}, *predictor.space));
  set_strings(module, "layer_labels", labels);
  set_strings(module, "layer_contexts", contexts);
  return true;
}

void define_layer_methods(torch::jit::Module& module) {
  set_strings(module, "layer_columns", data::layer_columns());
  set_strings(module, "layer_ops", {graph::op_names.begin(), graph::op_names.end()});
  set_strings(module, "layer_activations", {graph::activation_names.begin(), graph::activation_names.end()});
  set_strings(module, "layer_dtypes", {graph::dtype_names.begin(), graph::dtype_names.end()});
  module.define(layers_source);
}

}  // namespace archcast::neural
