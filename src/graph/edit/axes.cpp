#include "graph/edit/axes.hpp"

#include <algorithm>
#include <numeric>

namespace archcast::graph::edit {
namespace {

bool is_elementwise(const Node& node) {
  static const Strings types = words(
      "Abs Add And BiasGelu Cast Celu Clip Cos Div Dropout Elu Equal Erf Exp FastGelu Gelu Greater GreaterOrEqual "
      "HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mul Neg Not Or Pow "
      "PRelu QuickGelu Reciprocal Relu Selu Sigmoid Sin Softplus Softsign Sqrt Sub Sum Swish Tanh Where");
  return node.is_any_of(types);
}

std::vector<int> same_axes(std::size_t rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// As NumPy broadcasts, with the last axes aligned.
std::vector<int> broadcast_axes(const Shape& input, const Shape& output) {
  std::vector<int> axes(output.size(), nobody);
  for (std::size_t back = 1; back <= std::min(input.size(), output.size()); ++back) {
    if (input[input.size() - back] == output[output.size() - back])
      axes[output.size() - back] = static_cast<int>(input.size() - back);
  }
  return axes;
}

std::vector<int> mixed_from(int first, std::size_t rank) {
  std::vector<int> axes = same_axes(rank);
  std::ranges::replace_if(axes, [&](int axis) { return axis >= first; }, mixed_axis);
  return axes;
}

std::vector<int> reduced_axes(const Observed& observed, const Node& node, std::size_t rank) {
  std::vector<int> axes = same_axes(rank);
  const Shape reduced = observed.integers(node, "axes", 1);
  if (reduced.empty()) std::ranges::fill(axes, mixed_axis);
  for (const std::int64_t axis : reduced) axes.at(from_front(axis, rank)) = mixed_axis;
  if (node.integer("keepdims", 1) == 0) std::erase(axes, mixed_axis);
  return axes;
}

/// For an operator whose first input is its only data.
std::optional<std::vector<int>> map_first_input(const Observed& observed, const Node& node, const Shape& output) {
  const Shape& input = observed.shape(node.input(0));
  const std::size_t rank = input.size();
  std::vector<int> axes = same_axes(rank);
  if (node.type == "Expand") return broadcast_axes(input, output);
  if (node.type.starts_with("Reduce")) return reduced_axes(observed, node, rank);
  if (node.is_any_of({"MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"})) return mixed_from(2, rank);
  if (node.is_any_of({"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}))
    return mixed_from(from_front(node.integer("axis", -1), rank), rank);
  if (node.type == "Transpose") {
    const Shape order = node.attribute("perm", Shape(axes.rbegin(), axes.rend()));
    return std::vector<int>(order.begin(), order.end());
  }
  if (node.is_any_of({"Softmax", "LogSoftmax"})) {
    axes.at(from_front(node.integer("axis", -1), rank)) = mixed_axis;
    return axes;
  }
  if (node.type == "Gather") {
    const auto place = axes.erase(axes.begin() + from_front(node.integer("axis", 0), rank));
    axes.insert(place, observed.shape(node.input(1)).size(), mixed_axis);
    return axes;
  }
  if (!node.is_any_of({"Pad", "Resize", "Slice", "Split"}) || output.size() != rank) return std::nullopt;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (input[axis] != output[axis]) axes[axis] = mixed_axis;
  }
  return axes;
}

}  // namespace

std::optional<AxisMap> map_axes(const Observed& observed, const Node& node) {
  const Shape& output = observed.shape(node.outputs.front());
  const std::size_t rank = output.size();
  AxisMap map(node.inputs.size());
  if (is_elementwise(node) || node.is_any_of({"Concat", "MatMul"})) {
    for (std::size_t at = 0; at < map.size(); ++at) map[at] = broadcast_axes(observed.shape(node.inputs[at]), output);
    if (node.type != "MatMul") return map;
    if (observed.shape(node.input(0)).size() < 2 || observed.shape(node.input(1)).size() < 2) return std::nullopt;
    map[0][rank - 1] = map[1][rank - 2] = nobody;
    return map;
  }
  if (node.is_any_of({"BatchNormalization", "InstanceNormalization"}) && rank > 1) {
    for (std::vector<int>& axes : map) (axes = std::vector(rank, nobody))[1] = 0;
    map.front() = mixed_from(2, rank);
    return map;
  }
  const auto axes = map_first_input(observed, node, output);
  if (!axes || axes->size() != rank) return std::nullopt;
  map.front() = *axes;
  return map;
}

}  // namespace archcast::graph::edit
