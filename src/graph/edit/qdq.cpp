#include "graph/edit/qdq.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>

#include "graph/edit/rounding.hpp"

namespace archcast::graph::edit {
namespace {

bool has_integer_kernel(const Node& node) {
  return node.domain.empty() && node.is_any_of({"Add", "Mul", "Sigmoid", "LeakyRelu", "MaxPool", "AveragePool",
                                                "GlobalAveragePool", "Concat"});
}

/// The range of its result does its work, so a runtime leaves it out.
bool only_clamps(const Node& node) { return node.is_any_of({"Relu", "Clip"}); }

/// How bytes stand for a tensor's values.
struct Grid {
  float scale = 1;
  std::uint8_t zero = 0;

  static Grid spanning(float least, float most) {
    const float low = std::min(least, 0.0F);
    const float scale = std::max((std::max(most, 0.0F) - low) / 255, 1e-12F);
    return {scale, static_cast<std::uint8_t>(std::lround(-low / scale))};
  }
};

class QdqWriter {
 public:
  explicit QdqWriter(Draft& draft) : draft_(draft), model_(draft.model), wiring_(draft.model) {}

  /// Nodes must come in their order.
  void quantise(int at) {
    const Node node = model_.nodes[at];
    const bool is_convolution = draft_.layers.contains(at) && draft_.layers.at(at).is_convolution();
    const std::size_t operands = is_convolution ? 1 : node.inputs.size();
    const auto is_known = [&](const std::string& name) {
      return has_range(name) ||
             (model_.constants.contains(name) && model_.constants.at(name).type == DataType::float32);
    };
    if ((!is_convolution && !has_integer_kernel(node)) || !has_range(node.outputs.front()) ||
        !std::ranges::all_of(std::span(node.inputs).first(operands), is_known))
      return;
    for (std::size_t position = 0; position < operands; ++position) {
      const std::string through = through_bytes(node.inputs[position], node.block);
      model_.nodes[at].inputs[position] = through;
    }
    if (is_convolution) write_weights(at, grid_of(node.inputs.front()).scale);

    const int next = wiring_.only_reader(node.outputs.front());
    const int last = next != nobody && only_clamps(model_.nodes[next]) ? next : at;
    const std::string result = model_.nodes[last].outputs.front();
    // A maximum is taken of the bytes themselves.
    if (node.type == "MaxPool") grids_[result] = grid_of(node.inputs.front());
    const std::string exact = model_.new_name("exact");
    model_.nodes[last].outputs.front() = exact;
    add_pair(exact, grid_of(result), node.block);
    rounded_[result] = model_.nodes.back().outputs.front() = result;
  }

 private:
  bool has_range(const std::string& tensor) const { return model_.constants.contains(Supernet::range(tensor)); }

  Grid grid_of(const std::string& tensor) const {
    if (grids_.contains(tensor)) return grids_.at(tensor);
    const auto [least, most] =
        std::ranges::minmax(model_.constants.at(has_range(tensor) ? Supernet::range(tensor) : tensor).floats());
    return Grid::spanning(least, most);
  }

  std::string add_pair(const std::string& tensor, Grid grid, int block) {
    const std::string scale = model_.add("scale", Constant::of<float>({}, {grid.scale}));
    const std::string zero = model_.add("zero", Constant::of<std::uint8_t>({}, {grid.zero}));
    return model_.add("DequantizeLinear", {model_.add("QuantizeLinear", {tensor, scale, zero}, block), scale, zero},
                      block);
  }

  std::string through_bytes(const std::string& tensor, int block) {
    if (!rounded_.contains(tensor)) rounded_[tensor] = add_pair(tensor, grid_of(tensor), block);
    return rounded_.at(tensor);
  }

  void write_weights(int node, float input_scale) {
    const Draft::Layer& layer = draft_.layers.at(node);
    const std::string means = Supernet::channel_means(draft_.supernet.model.nodes[node].inputs.front());
    const RoundedWeights rounded = round_to_int8(
        layer, {.bias = draft_.bias_of(node), .means = draft_.of_inputs(node, means), .input_scale = input_scale});
    const Shape outputs{layer.outputs()};
    const Constant bias_scales = Constant::computed<float>(outputs, [=] {
      std::vector<float> scales = rounded.scales.floats();
      for (float& scale : scales) scale *= input_scale;
      return scales;
    });
    const Constant bias = Constant::computed<std::int32_t>(outputs, [=] {
      std::vector<std::int32_t> integers;
      std::ranges::transform(
          rounded.bias.floats(), bias_scales.floats(), std::back_inserter(integers),
          [](float value, float scale) { return static_cast<std::int32_t>(std::lround(value / scale)); });
      return integers;
    });
    const auto dequantised = [&](const Constant& integers, const Constant& scales) {
      const Constant zeros = Constant::of(Array::filled(integers.type, outputs, std::array{0.0}));
      return model_.add("DequantizeLinear",
                        {model_.add("integers", integers), model_.add("scales", scales), model_.add("zeros", zeros)},
                        model_.nodes[node].block, {{"axis", std::int64_t{0}}});
    };
    const Strings inputs{model_.nodes[node].inputs.front(), dequantised(rounded.integers, rounded.scales),
                         dequantised(bias, bias_scales)};
    model_.nodes[node].inputs = inputs;
  }

  Draft& draft_;
  Model& model_;
  const Wiring wiring_;
  std::map<std::string, Grid> grids_;           ///< Where it is not that of the tensor's own range.
  std::map<std::string, std::string> rounded_;  ///< For each tensor that has a pair, the result of that.
};

}  // namespace

Strings tensors_with_ranges(const Model& model) {
  const Wiring wiring(model);
  std::set<std::string> tensors;
  for (const Node& node : model.nodes) {
    const std::optional<Linear> layer = Linear::of(model, wiring, node);
    if (layer && layer->is_convolution()) tensors.insert({node.inputs.front(), node.outputs.front()});
    const auto is_known = [&](const std::string& name) {
      return name.empty() || tensors.contains(name) || model.constants.contains(name);
    };
    const bool passes_on =
        has_integer_kernel(node) || only_clamps(node) || node.is_any_of({"HardSwish", "HardSigmoid"});
    if (passes_on && std::ranges::all_of(node.inputs, is_known) &&
        std::ranges::any_of(node.inputs, [&](const std::string& name) { return tensors.contains(name); }))
      tensors.insert(node.outputs.front());
  }
  return {tensors.begin(), tensors.end()};
}

float least_that_matters(const Model& model, const Wiring& wiring, const std::string& tensor) {
  constexpr float sigmoid_floor = -8;  // x sigmoid(x) is -0.003 there.
  float least = INFINITY;
  for (const int reader : wiring.readers(tensor)) {
    const Node& node = model.nodes[reader];
    const int gate = node.type == "Mul" ? wiring.producer(node.input(node.input(0) == tensor ? 1 : 0)) : reader;
    const Node* own = gate != nobody && model.nodes[gate].input(0) == tensor ? &model.nodes[gate] : nullptr;
    if (own == nullptr || !own->is_any_of({"Sigmoid", "HardSigmoid", "HardSwish"})) return -INFINITY;
    const float hard_floor =
        own->type == "HardSwish" ? -3 : -own->attribute("beta", 0.5F) / own->attribute("alpha", 0.2F);
    least = std::min(least, own->type == "Sigmoid" ? sigmoid_floor : hard_floor);
  }
  return least > 0 || position(model.outputs, tensor) ? -INFINITY : least;
}

void quantise_convolutions(Draft& draft, const Plan& plan) {
  // What is left of a removed branch stays in bytes if the block before it is.
  std::vector<Precision> precisions = plan.precisions;
  for (std::size_t block = 1; block < precisions.size(); ++block) {
    if (plan.sizes.at(block) == 0) precisions[block] = precisions[block - 1];
  }
  QdqWriter writer(draft);
  for (int at = 0; at < draft.supernet.model.nodes.size(); ++at) {
    const int block = draft.model.nodes[at].block;
    if (block != nobody && precisions.at(block) != Precision::float32) writer.quantise(at);
  }
}

}  // namespace archcast::graph::edit
