#include "graph/edit/quantising.hpp"

#include <algorithm>
#include <cmath>

#include "core/statistics.hpp"
#include "graph/edit/qdq.hpp"
#include "graph/edit/rounding.hpp"

namespace archcast::graph::edit {
namespace {

/// A few channels of a transformer are far larger than the others, and would take up all of a byte's range. So the
/// input loses its mean, and these factors even out what is left, as in SmoothQuant (Xiao et al., 2023). That cuts the
/// variance of rounding by about the ratio of the largest value to the mean peak. Nothing if this is not worth two
/// further nodes.
std::optional<Constant> smoothing_factors(const Constant& channel_means, const Constant& channel_peaks) {
  constexpr double worthwhile_ratio = 4;
  const std::vector<float> peaks = channel_peaks.floats();
  const std::vector<float> means = channel_means.floats();
  const double usual = mean(std::vector<double>(peaks.begin(), peaks.end()));
  float largest = 0;
  for (std::size_t at = 0; at < peaks.size(); ++at) largest = std::max(largest, peaks[at] + std::abs(means[at]));
  if (usual == 0 || largest <= worthwhile_ratio * usual) return std::nullopt;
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
    const RoundingInputs inputs = inputs_of(node);
    const RoundedWeights rounded = round_to_int8(layer, inputs);
    const int block = block_of(node);
    const Strings input = quantised(smoothed_input(node, inputs), block);
    const std::string scales = model_.add("Mul", {input[1], model_.add("scales", rounded.scales)}, block);
    const std::string zeros =
        model_.add("zeros", Constant::of({layer.outputs()}, std::vector<std::int8_t>(layer.outputs())));
    const std::string sums =
        model_.add("MatMulInteger", {input[0], model_.add("weights", rounded.integers), input[2], zeros}, block);
    draft_.replace_layer(node, model_.add("Mul", {to_float(sums, block), scales}, block), rounded.bias);
  }

  void write_int4_dense(int node, const Draft::Layer& layer) {
    constexpr std::int64_t computes_in_int8 = 4;
    const RoundingInputs inputs = inputs_of(node);
    const PackedWeights packed = round_to_int4(layer, inputs);
    const std::string result = model_.add(
        "MatMulNBits",
        {smoothed_input(node, inputs), model_.add("weights", packed.nibbles), model_.add("scales", packed.scales)},
        block_of(node),
        {{"K", layer.inputs()},
         {"N", layer.outputs()},
         {"bits", std::int64_t{4}},
         {"block_size", PackedWeights::block_size},
         {"accuracy_level", computes_in_int8}});
    model_.nodes.back().domain = runtime_domain;
    draft_.replace_layer(node, result, packed.bias);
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

  RoundingInputs inputs_of(int node) const {
    const std::string& original = draft_.supernet.model.nodes[node].inputs.front();
    const Constant means = draft_.of_inputs(node, Supernet::channel_means(original));
    return {draft_.bias_of(node), means,
            smoothing_factors(means, draft_.of_inputs(node, Supernet::channel_peaks(original)))};
  }

  std::string smoothed_input(int node, const RoundingInputs& inputs) {
    std::string tensor = input_of(node);
    if (!inputs.factors) return tensor;
    if (smoothed_.contains(tensor)) return smoothed_.at(tensor);
    const std::string centred = model_.add("Sub", {tensor, model_.add("means", inputs.means.value())}, block_of(node));
    return smoothed_[tensor] = model_.add("Mul", {centred, model_.add("smoothing", *inputs.factors)}, block_of(node));
  }

  /// Its bytes, their scale and their zero point.
  Strings quantised(const std::string& tensor, int block) {
    if (quantised_.contains(tensor)) return quantised_.at(tensor);
    const std::string bytes = model_.add("DynamicQuantizeLinear", {tensor}, block);
    return quantised_[tensor] = model_.nodes.back().outputs = {bytes, bytes + "/scale", bytes + "/zero"};
  }

  Draft& draft_;
  Model& model_;
  // The layers that read one tensor share these.
  std::map<std::string, std::string> smoothed_;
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
