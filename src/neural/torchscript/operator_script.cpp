#include "neural/torchscript/operator_script.hpp"

#include "model/regressors/operator_regressor.hpp"
#include "neural/stored_tensors.hpp"
#include "neural/torchscript/script.hpp"

namespace archcast::neural {
namespace {

/// The twin of gp::RateModel::predict() and OperatorRegressor::predict().
constexpr const char* operator_source = R"(
def forward(self, graph: Dict[str, Tensor], hardware: Optional[str] = None) -> Dict[str, Tensor]:
    name = self.hardware[0] if hardware is None else hardware
    if name not in self.hardware or (hardware is None and len(self.hardware) > 1):
        raise AssertionError("hardware must be one of: " + ", ".join(self.hardware))
    if (int(graph["edges"]) == 1) != self.edges:
        raise AssertionError("encode the model with --no-edges exactly if the run has model.edges: false")
    head = self.hardware.index(name)
    known_keys = self.keys[head]
    terms = graph["terms"]

    places = torch.searchsorted(known_keys, graph["keys"]).clamp(max=known_keys.numel() - 1)
    known = (known_keys[places] == graph["keys"]).double()
    times = graph["log_amounts"].index_add(0, terms, graph["values"] * known * self.weights[head][places]).exp()
    total = times.sum()

    groups = torch.div(graph["keys"], 4294967296, rounding_mode="floor")
    effects = times[terms] / total * graph["values"] * self.deviations[head][groups]
    prior = torch.bincount(torch._unique2(graph["keys"], True, True, False)[1], effects).square().sum()
    by_key = torch.zeros_like(self.weights[head]).index_add(0, places, effects * known)
    explained = torch.mv(self.directions[head].double(), by_key).square().sum()
    variance = (prior - explained).clamp(min=0.0) + self.noise[head].square().sum()

    unknown = graph["unknown"] > 0
    unseen = unknown | (graph["sizes"] > self.margin * self.largest[head][graph["classes"]])
    share = (times * unseen).sum() / total
    outside = unknown.any() | (share > self.most_unseen_share)
    widening = (self.least_widening + share) * outside
    low, high, further = self.intervals[head]
    fixed = further * further + widening.square()
    result = {"latency_ms": total, "latency_ms_outside": outside}
    result["latency_ms_lo"] = total / (low * low * variance + fixed).sqrt().exp()
    result["latency_ms_hi"] = total * (high * high * variance + fixed).sqrt().exp()
    return result
)";

}  // namespace

std::string script_operator_model(const model::Predictor& predictor) {
  using model::OperatorRegressor;
  const auto outputs = predictor.outputs_of(data::latency_label);
  if (outputs.empty())
    fail("in the space onnx, TorchScript can hold only {}; export this run as safetensors", data::latency_label);
  Strings hardware;
  std::map<std::string, c10::List<Tensor>> tensors;
  c10::List<c10::List<double>> intervals;
  for (const model::Output* output : outputs) {
    const OperatorRegressor::Parts& parts = model::as_operator_regressor(output->regressor)->parts();
    hardware.push_back(output->context);
    for (const auto& [name, stored] : parts.rates.save()) tensors[name].push_back(from_stored(stored));
    tensors["largest"].push_back(to_tensor(parts.seen.largest));
    intervals.push_back(c10::List<double>(
        {parts.quantiles.low, parts.quantiles.high, gp::ErrorDistribution::normal * parts.further_deviation}));
  }

  torch::jit::Module module = script_module("OnnxLatency");
  set_strings(module, "hardware", hardware);
  for (const auto& [name, list] : tensors) module.register_attribute(name, c10::ListType::ofTensors(), list);
  module.register_attribute("intervals", c10::ListType::create(c10::ListType::ofFloats()), intervals);
  module.register_attribute("edges", c10::BoolType::get(),
                            model::as_operator_regressor(outputs.front()->regressor)->parts().edges);
  module.register_attribute("margin", c10::FloatType::get(), model::SeenOperators::margin);
  module.register_attribute("most_unseen_share", c10::FloatType::get(), OperatorRegressor::most_unseen_share);
  module.register_attribute("least_widening", c10::FloatType::get(), OperatorRegressor::least_widening);
  module.define(operator_source);
  return finish_export(module, predictor);
}

}  // namespace archcast::neural
