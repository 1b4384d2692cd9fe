#include "graph/onnx/runtime_operators.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/onnx/attention.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {

namespace {

/// Makes the nodes that stand for a fused one.
class Parts {
 public:
  explicit Parts(const onnx::NodeProto& whole) : whole_(whole) {}

  /// Blank if the fused node has none there.
  std::string input(int at) const { return at < whole_.input_size() ? whole_.input(at) : ""; }
  std::string output(int at) const { return at < whole_.output_size() ? whole_.output(at) : ""; }

  /// Returns the name of its result, which is made up if `result` is blank.
  std::string add(const std::string& type, const Strings& inputs, const std::string& result = "",
                  const std::string& domain = "") {
    onnx::NodeProto& node = nodes.emplace_back();
    node.set_name(whole_.name());
    node.set_op_type(type);
    node.set_domain(domain);
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    node.add_output(result.empty() ? fmt::format("{}/part{}", output(0), nodes.size()) : result);
    return node.output(0);
  }

  /// Blank terms are left out.
  std::string sum(Strings terms, const std::string& result = "") {
    std::erase(terms, "");
    return add(terms.size() == 2 ? "Add" : "Sum", terms, result);
  }

  /// It needs no opset that has LayerNormalization.
  void normalise(const std::string& x, const std::string& scale, const std::string& shift) {
    add("SimplifiedLayerNormalization", {x, scale, shift}, output(0));
  }

  std::vector<onnx::NodeProto> nodes;

 private:
  const onnx::NodeProto& whole_;
};

void split_attention(const onnx::NodeProto& node, Parts& parts) {
  const bool quantised = node.op_type() == "QAttention";
  const std::string product =
      quantised ? parts.add("MatMulIntegerToFloat", {parts.input(0), parts.input(1), parts.input(3), parts.input(4)},
                            "", node.domain())
                : parts.add("MatMul", {parts.input(0), parts.input(1)});
  const std::string projected = parts.input(2).empty() ? product : parts.sum({product, parts.input(2)});
  // The masks come last, so that whatever computes them still counts.
  parts.add(
      node.op_type(),
      {projected, parts.input(quantised ? 8 : 4), parts.input(quantised ? 5 : 3), quantised ? "" : parts.input(5)},
      parts.output(0), projected_domain);
  parts.nodes.back().add_output(parts.output(1));
  *parts.nodes.back().mutable_attribute() = node.attribute();
}

/// Its inputs are ids and segments, the tables of words, positions and segments, a scale and a shift, and then a mask.
void split_embedding(const onnx::NodeProto& node, Parts& parts) {
  const bool quantised = node.op_type() == "QEmbedLayerNormalization";
  const auto look_up = [&](int table, const std::string& ids) {
    const std::string rows = parts.add("Gather", {parts.input(table), ids});
    return quantised ? parts.add("DequantizeLinear", {rows, parts.input(table + 6)}, "", node.domain()) : rows;
  };
  // The positions have the shape of the ids.
  const std::string sum = parts.sum({look_up(2, parts.input(0)), look_up(3, parts.input(0)),
                                     parts.input(1).empty() ? "" : look_up(4, parts.input(1))},
                                    parts.output(2));
  parts.normalise(sum, parts.input(5), parts.input(6));
  parts.add("ArgMax", {parts.input(7).empty() ? parts.input(0) : parts.input(7)}, parts.output(1), projected_domain);
}

const Value& required(const Operands& inputs, std::size_t at) {
  if (operand(inputs, at) == nullptr) fail("it lacks input {}", at + 1);
  return *inputs[at];
}

/// The first input's shape, with another size on one axis.
Value resized(const Operands& inputs, std::ptrdiff_t axis, std::int64_t size) {
  Value result{required(inputs, 0).data_type, inputs[0]->shape};
  if (std::ssize(result.shape) < std::max(axis + 1, -axis)) fail("its input has too few axes");
  result.shape[axis < 0 ? axis + result.shape.size() : axis] = size;
  return result;
}

Value gather_blocks(const onnx::NodeProto& node, const Operands& inputs) {
  Shape shape = required(inputs, 0).shape;
  const std::int64_t given = int_attribute(node, "gather_axis", 0);
  const std::int64_t axis = given < 0 ? given + std::ssize(shape) : given;
  if (axis < 0 || axis >= shape.size()) fail("its input has no axis {}", given);
  if (inputs[0]->data_type == onnx::TensorProto::UINT8)
    shape.back() *= 8 / std::clamp<std::int64_t>(int_attribute(node, "bits", 4), 1, 8);
  const Shape& indices = required(inputs, 1).shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  return {required(inputs, 2).data_type, shape};
}

/// Its channels are padded to whole blocks, which have 8 or 16. The next convolution's weights say which.
Value reorder(const onnx::NodeProto& node, const Operands& inputs) {
  Value result{required(inputs, 0).data_type, inputs[0]->shape};
  Shape& shape = result.shape;
  if (shape.size() < 3) fail("its input has too few axes");
  const bool is_last = int_attribute(node, "channels_last", 0) != 0;
  if (node.op_type() == "ReorderOutput") shape[1] = int_attribute(node, "channels", 0);
  if (is_last)
    std::rotate(shape.begin() + 1, node.op_type() == "ReorderOutput" ? shape.begin() + 2 : shape.end() - 1,
                shape.end());
  return result;
}

}  // namespace

std::vector<onnx::NodeProto> split_fused(const onnx::NodeProto& node) {
  if (node.domain() != "com.microsoft") return {};
  Parts parts(node);
  const std::string& type = node.op_type();
  if (type == "Attention" || type == "QAttention") split_attention(node, parts);
  if (type == "EmbedLayerNormalization" || type == "QEmbedLayerNormalization") split_embedding(node, parts);
  if (type == "SkipLayerNormalization" || type == "SkipSimplifiedLayerNormalization") {
    const bool has_shift = type == "SkipLayerNormalization";
    const std::string sum =
        parts.sum({parts.input(0), parts.input(1), parts.input(has_shift ? 4 : 3)}, parts.output(3));
    parts.normalise(sum, parts.input(2), has_shift ? parts.input(3) : "");
  }
  return std::move(parts.nodes);
}

std::vector<Value> infer_runtime_operator(const onnx::NodeProto& node, const Operands& inputs) {
  const std::string& type = node.op_type();
  const auto like_first = [&] { return Value{required(inputs, 0).data_type, inputs[0]->shape}; };
  if (type == "SimplifiedLayerNormalization") return {like_first()};
  if (!node.domain().starts_with("com.microsoft") && node.domain() != projected_domain) return {};
  if (standard_form(type).type == "Attention") {
    std::vector<Value> results;
    for (const Shape& shape : attention_shapes(node, inputs)) results.push_back({inputs[0]->data_type, shape});
    return results;
  }
  // This is the length of each row of an embedding's mask.
  if (type == "ArgMax") return {{onnx::TensorProto::INT32, {resized(inputs, 1, 1).shape.front()}}};
  if (const auto matrix = packed_matrix(node)) return {resized(inputs, -1, matrix->first.back())};
  if (type == "GatherBlockQuantized") return {gather_blocks(node, inputs)};
  if (type.starts_with("Reorder")) return {reorder(node, inputs)};
  if (type == "BiasSplitGelu") return {resized(inputs, -1, to_integer(count_elements(required(inputs, 1).shape) / 2))};
  if (type == "Upsample") {
    Value result = like_first();
    const Shape scales = ints_attribute(node, "scales");
    for (std::size_t axis = 0; axis < std::min(scales.size(), result.shape.size()); ++axis)
      result.shape[axis] = to_integer(Number{1} * result.shape[axis] * scales[axis]);
    return {result};
  }
  if (position({"RotaryEmbedding", "GroupNorm", "BiasAdd", "BiasGelu", "FastGelu", "Gelu", "QuickGelu",
                "QuantizeLinear", "DequantizeLinear"},
               type))
    return {like_first()};
  return {};
}

std::optional<int> result_type(const onnx::NodeProto& node, const Operands& inputs) {
  if (is_standard(node)) return std::nullopt;
  // It is that of a scale, or of the result's zero point.
  static const std::map<std::string_view, std::pair<std::size_t, int>> sources{
      {"MatMulIntegerToFloat", {2, onnx::TensorProto::FLOAT}},
      {"DequantizeLinear", {1, onnx::TensorProto::FLOAT}},
      {"QuantizeLinear", {2, onnx::TensorProto::UINT8}},
      {"QGemm", {8, onnx::TensorProto::FLOAT}}};
  const auto found = sources.find(node.op_type());
  if (found == sources.end()) return std::nullopt;
  const Value* source = operand(inputs, found->second.first);
  return source != nullptr ? source->data_type : found->second.second;
}

bool has_channels_last(const onnx::NodeProto& node) {
  return node.op_type() == "NhwcMaxPool" ||
         (!node.op_type().starts_with("Reorder") && int_attribute(node, "channels_last", 0) != 0);
}

std::vector<Value> in_plain_layout(const onnx::NodeProto& node, const Operands& inputs) {
  std::vector<Value> values;
  if (has_channels_last(node)) {
    Shape& shape = values.emplace_back(required(inputs, 0)).shape;
    if (shape.size() > 2) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  } else if (node.op_type() == "FusedMatMul" || node.op_type() == "TransposeMatMul") {
    for (const std::string letter : {"A", "B"}) {
      Shape& shape = values.emplace_back(required(inputs, values.size())).shape;
      if (shape.size() > 2 && int_attribute(node, "transBatch" + letter, 0) != 0)
        std::rotate(shape.begin(), shape.begin() + 1, shape.end() - 1);
      if (shape.size() > 1 && int_attribute(node, "trans" + letter, 0) != 0) std::swap(shape.back(), shape.end()[-2]);
    }
  } else if (node.domain() == "com.microsoft.nchwc" && node.op_type() == "Conv") {
    Shape& shape = values.emplace_back(required(inputs, 0)).shape;
    if (shape.size() > 1 && required(inputs, 1).shape.size() > 1)
      shape[1] = to_integer(Number{1} * inputs[1]->shape[1] * int_attribute(node, "group", 1));
  }
  return values;
}

std::optional<std::pair<Shape, int>> packed_matrix(const onnx::NodeProto& node) {
  if (node.op_type() != "MatMulNBits" && node.op_type() != "MatMulBnb4") return std::nullopt;
  const Shape shape{int_attribute(node, "K", 0), int_attribute(node, "N", 0)};
  const std::int64_t bits = int_attribute(node, "bits", 4);
  if (std::ranges::min(shape) < 1 || count_elements(shape) > limits::tensor_elements ||
      (bits != 2 && bits != 4 && bits != 8))
    fail("its K, N or bits is impossible");
  return std::pair(shape, static_cast<int>(bits));
}

}  // namespace archcast::graph
