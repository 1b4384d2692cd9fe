#include "graph/edit/quantising.hpp"

#include <algorithm>
#include <cmath>

#include "core/statistics.hpp"
#include "graph/edit/qdq.hpp"
#include "graph/edit/rounding.hpp"

namespace archcast::graph::edit {
namespace {

/// Factors that even out the input's channels, as in SmoothQuant (Xiao et al., 2023). They cut the variance of rounding
/// by the ratio of the highest peak to the mean one. Nothing if that is too little to be worth a further node.
std::optional<Constant> smoothing_factors(const Constant& channel_peaks) {
  constexpr double worthwhile_ratio = 4;
  const std::vector<float> peaks = channel_peaks.floats();
  const double usual = mean(std::vector<double>(peaks.begin(), peaks.end()));
  if (!(std::ranges::max(peaks) > worthwhile_ratio * usual)) return std::nullopt;
  std::vector<float> factors;
  for (const double peak : peaks) factors.push_back(static_cast<float>(std::sqrt(usual / std::max(peak, usual))));
  return Constant::of(channel_peaks.shape, factors);
}

class LayerWriter {
 public:
  explicit LayerWriter(Draft& draft) : draft_(draft), model_(draft.model) {}

  void write_float(int node, const Draft::Layer& layer) {
    const std::optional<Constant> bias = draft_.bias_of(node);
    if (model_.nodes[node].type == "MatMul") {
      const std::string weights = model_.add("weights", layer.weights);
      return draft_.replace_layer(node, model_.add("MatMul", {input_of(node), weights}, block_of(node)), bias);
    }
    draft_.set_input(node, 1, layer.weights);
    if (bias) draft_.set_input(node, 2, *bias);
    model_.nodes[node].attributes.erase("transB");
  }

  void write_int8_dense(int node, const Draft::Layer& layer) {
    const std::string& original = draft_.supernet.model.nodes[node].inputs.front();
    const auto factors = smoothing_factors(draft_.of_inputs(node, Supernet::channel_peaks(original)));
    const RoundedWeights rounded = round_to_int8(
        layer, {draft_.bias_of(node), draft_.of_inputs(node, Supernet::channel_means(original)), factors});
    const int block = block_of(node);
    const Strings input = quantised_input(input_of(node), factors, block);
    const std::string scales = model_.add("Mul", {input[1], model_.add("scales", rounded.scales)}, block);
    const std::string zeros =
        model_.add("zeros", Constant::of({layer.outputs()}, std::vector<std::int8_t>(layer.outputs())));
    const std::string sums =
        model_.add("MatMulInteger", {input[0], model_.add("weights", rounded.integers), input[2], zeros}, block);
    draft_.replace_layer(node, model_.add("Mul", {to_float(sums, block), scales}, block), rounded.bias);
  }

  void write_int4_dense(int node, const Draft::Layer& layer) {
    constexpr std::int64_t computes_in_int8 = 4;
    const PackedWeights packed = round_to_int4(layer);
    const std::string result = model_.add(
        "MatMulNBits", {input_of(node), model_.add("weights", packed.nibbles), model_.add("scales", packed.scales)},
        block_of(node),
        {{"K", layer.inputs()},
         {"N", layer.outputs()},
         {"bits", std::int64_t{4}},
         {"block_size", PackedWeights::block_size},
         {"accuracy_level", computes_in_int8}});
    model_.nodes.back().domain = runtime_domain;
    draft_.replace_layer(node, result, draft_.bias_of(node));
  }

  void write_int8_table(int node, const Draft::Layer& layer) {
    RoundedWeights rounded = round_to_int8(layer, {});
    rounded.scales.shape.push_back(1);
    const int block = block_of(node);
    const std::string rows = model_.nodes[node].input(1);
    const std::string scales = model_.add("Gather", {model_.add("scales", rounded.scales), rows}, block);
    const std::string integers = model_.add("Gather", {model_.add("table", rounded.integers), rows}, block);
    draft_.replace_layer(node, model_.add("Mul", {to_float(integers, block), scales}, block), std::nullopt);
  }

 private:
  int block_of(int node) const { return model_.nodes[node].block; }
  std::string input_of(int node) const { return model_.nodes[node].input(0); }
  std::string to_float(const std::string& tensor, int block) {
    return model_.add("Cast", {tensor}, block, {{"to", static_cast<std::int64_t>(DataType::float32)}});
  }

  /// Its bytes, their scale and their zero point. The layers that read one tensor share these.
  Strings quantised_input(const std::string& tensor, const std::optional<Constant>& factors, int block) {
    if (quantised_.contains(tensor)) return quantised_.at(tensor);
    const std::string smoothed =
        factors ? model_.add("Mul", {tensor, model_.add("smoothing", *factors)}, block) : tensor;
    const std::string bytes = model_.add("DynamicQuantizeLinear", {smoothed}, block);
    return quantised_[tensor] = model_.nodes.back().outputs = {bytes, bytes + "/scale", bytes + "/zero"};
  }

  Draft& draft_;
  Model& model_;
  std::map<std::string, Strings> quantised_;
};

}  // namespace

void set_precisions(Draft& draft, const Plan& plan) {
  LayerWriter writer(draft);
  for (const auto& [node, layer] : draft.layers) {
    const Precision precision = plan.precisions.at(draft.model.nodes[node].block);
    if (precision == Precision::float32) {
      if (layer.changed) writer.write_float(node, layer);
    } else if (layer.kind == Linear::Kind::table) {
      writer.write_int8_table(node, layer);
    } else if (layer.kind == Linear::Kind::dense) {
      precision == Precision::int8 ? writer.write_int8_dense(node, layer) : writer.write_int4_dense(node, layer);
    }
  }
  quantise_convolutions(draft, plan);
}

}  // namespace archcast::graph::edit
