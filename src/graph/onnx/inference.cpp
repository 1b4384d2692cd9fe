#include "graph/onnx/inference.hpp"

#include <onnx/defs/schema.h>
#include <onnx/defs/shape_inference.h>

#include <algorithm>
#include <deque>
#include <set>

#include <onnx/defs/attr_proto_util.h>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/runtime_operators.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {
namespace {

/// What an operator's inference function may ask about one node.
class NodeContext final : public onnx::InferenceContext {
 public:
  NodeContext(const onnx::NodeProto& node, const Operands& inputs)
      : outputs(node.output_size()), node_(node), inputs_(inputs), types_(inputs.size()) {
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      if (inputs[at] != nullptr) set_type(types_[at], inputs[at]->data_type, inputs[at]->shape);
    }
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    return find_attribute(node_, name);
  }
  std::size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(std::size_t at) const override {
    return inputs_.at(at) != nullptr ? &types_[at] : nullptr;
  }
  const onnx::TensorProto* getInputData(std::size_t at) const override {
    return inputs_.at(at) != nullptr && inputs_[at]->numbers ? &constants_.emplace_back(to_tensor(*inputs_[at]))
                                                             : nullptr;
  }
  std::size_t getNumOutputs() const override { return outputs.size(); }
  onnx::TypeProto* getOutputType(std::size_t at) override { return &outputs.at(at); }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& /*name*/) override { return nullptr; }
  const onnx::SparseTensorProto* getInputSparseData(std::size_t /*at*/) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(std::size_t /*at*/) const override { return nullptr; }

  std::vector<onnx::TypeProto> outputs;

 private:
  const onnx::NodeProto& node_;
  const Operands& inputs_;
  std::vector<onnx::TypeProto> types_;
  mutable std::deque<onnx::TensorProto> constants_;
};

/// Each term must have a letter for each axis of its operand, or one ellipsis for the others.
void check_equation(const std::string& equation, const Operands& inputs) {
  const std::string plain = replace_all(replace_all(equation, " ", ""), "...", ".");
  const std::size_t arrow = std::min(plain.find("->"), plain.size());
  const std::string_view left = std::string_view(plain).substr(0, arrow);
  const auto terms = split(left, ',');
  bool fits = terms.size() == inputs.size() &&
              std::ranges::all_of(plain.substr(std::min(arrow + 2, plain.size())), [&](char letter) {
                return letter == '.' || (letter != ',' && left.find(letter) != std::string_view::npos);
              });
  std::set<std::ptrdiff_t> ellipsis_ranks;
  for (std::size_t at = 0; fits && at < terms.size(); ++at) {
    const auto letters =
        std::ranges::count_if(terms[at], [](unsigned char letter) { return std::isalpha(letter) != 0; });
    const auto ellipses = std::ranges::count(terms[at], '.');
    const std::ptrdiff_t rank = std::ssize(inputs[at]->shape);
    fits =
        letters + ellipses == terms[at].size() && (ellipses == 0 ? letters == rank : ellipses == 1 && letters <= rank);
    if (ellipses > 0) ellipsis_ranks.insert(rank - letters);
  }
  if (!fits || ellipsis_ranks.size() > 1) fail("its equation {} does not fit its inputs", excerpt(equation));
}

/// The library divides by these and indexes with them, and would crash on some values that make no sense.
void check_attributes_and_operands(const onnx::NodeProto& node, const Operands& inputs) {
  constexpr std::int64_t largest = 1 << 24;
  const auto is_impossible = [](std::int64_t value) { return value < 1 || value > largest; };
  for (const char* name : {"strides", "dilations", "kernel_shape"}) {
    if (std::ranges::any_of(ints_attribute(node, name), is_impossible)) fail("its {} are impossible", name);
  }
  for (const char* name : {"group", "blocksize", "num_outputs", "q_num_heads", "kv_num_heads"}) {
    if (is_impossible(int_attribute(node, name, 1))) fail("its {} is impossible", name);
  }
  if (const std::int64_t axes = int_attribute(node, "batch_dims", 0); axes < 0 || axes > limits::array_depth)
    fail("its batch_dims is impossible");
  if (node.op_type() == "LayerNormalization" || node.op_type() == "RMSNormalization") {
    const std::int64_t axis = int_attribute(node, "axis", -1);
    if (axis < -std::ssize(inputs[0]->shape) || axis >= std::ssize(inputs[0]->shape))
      fail("its input has no axis {}", axis);
  }
  if (node.op_type() == "Einsum") check_equation(find_attribute(node, "equation")->s(), inputs);
  if (node.op_type() == "OneHot" && count_elements(inputs[1]->shape) != 1) fail("its depth must be one number");
  const StandardForm form = standard_form(node.op_type());
  if (form.type != "Conv" && form.type != "ConvTranspose") return;
  const Operands ordered = in_standard_order<const Value*>(form.inputs, inputs, nullptr);
  if (ordered.size() < 2 || ordered[0] == nullptr || ordered[1] == nullptr) fail("it lacks an input");
  const Shape& image = ordered[0]->shape;
  const Shape& weights = ordered[1]->shape;
  const bool fits = image.size() > 2 && weights.size() == image.size() &&
                    Number{1} * image[1] ==
                        (form.type == "Conv" ? Number{1} * weights[1] * int_attribute(node, "group", 1) : weights[0]);
  if (!fits) fail("its input of {} does not fit its weights of {}", format_shape(image), format_shape(weights));
}

/// The library takes a target that is all given on trust, so a size that was fixed at export would go unnoticed.
void check_reshape(const Value& input, const onnx::TypeProto& output) {
  Shape shape;
  for (const auto& size : output.tensor_type().shape().dim()) {
    if (!size.has_dim_value()) return;
    shape.push_back(size.dim_value());
  }
  if (output.tensor_type().has_shape() && count_elements(shape) != count_elements(input.shape))
    fail("it cannot reshape {} to {}", format_shape(input.shape), format_shape(shape));
}

std::vector<onnx::TypeProto> infer_by_schema(const onnx::OpSchema& schema, const onnx::NodeProto& node,
                                             const Operands& inputs) {
  NodeContext context(node, inputs);
  try {
    if (inputs.size() < schema.min_input() || inputs.size() > schema.max_input())
      fail("it cannot have {}", count_of(inputs.size(), "input"));
    if (node.output_size() < schema.min_output() || node.output_size() > schema.max_output())
      fail("it cannot have {}", count_of(node.output_size(), "output"));
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      const auto& formal = schema.inputs()[std::min(at, schema.inputs().size() - 1)];
      if (inputs[at] == nullptr && formal.GetOption() != onnx::OpSchema::Optional) fail("it lacks input {}", at + 1);
    }
    for (const auto& [name, formal] : schema.attributes()) {
      if (formal.required && find_attribute(node, name) == nullptr) fail("it lacks the attribute {}", name);
    }
    check_attributes_and_operands(node, inputs);
    schema.GetTypeAndShapeInferenceFunction()(context);
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    fail("{:.300}", replace_all(replace_all(error.what(), "[ShapeInferenceError] ", ""), "[TypeInferenceError] ", ""));
  }
  if (node.op_type() == "Reshape") check_reshape(*inputs.front(), context.outputs.front());
  return std::move(context.outputs);
}

/// ONNX Runtime's operators, and those of ONNX that have only a definition, get the shapes of plain ones.
std::vector<onnx::TypeProto> infer_as_plain(const onnx::NodeProto& node, Operands inputs) {
  static const std::map<std::string_view, std::string_view> shaped_like{{"GreaterOrEqual", "Greater"},
                                                                        {"LessOrEqual", "Less"},
                                                                        {"MeanVarianceNormalization", "Relu"},
                                                                        {"GroupNormalization", "Relu"}};
  StandardForm form = standard_form(node.op_type());
  if (const auto like = shaped_like.find(form.type); like != shaped_like.end())
    form = {like->second, like->second == "Relu" ? std::vector{0} : std::vector<int>()};
  const bool is_ours = is_standard(node) || node.domain().starts_with("com.microsoft");
  const onnx::OpSchema* schema =
      is_ours && is_known_operator(form.type) ? onnx::OpSchemaRegistry::Schema(std::string(form.type)) : nullptr;
  if (schema == nullptr || !schema->has_type_and_shape_inference_function())
    return std::vector<onnx::TypeProto>(node.output_size());

  const std::vector<Value> plain = in_plain_layout(node, inputs);
  for (std::size_t at = 0; at < plain.size(); ++at) inputs[at] = &plain[at];
  inputs = in_standard_order<const Value*>(form.inputs, inputs, nullptr);
  // A fused convolution has one more, which is added to its result.
  inputs.resize(std::min<std::size_t>(inputs.size(), schema->max_input()));
  onnx::NodeProto renamed = node;
  renamed.set_op_type(form.type);
  std::vector<onnx::TypeProto> types = infer_by_schema(*schema, renamed, inputs);
  if (has_channels_last(node) && types.front().tensor_type().shape().dim_size() > 2) {
    auto& sizes = *types.front().mutable_tensor_type()->mutable_shape()->mutable_dim();
    std::rotate(sizes.begin() + 1, sizes.begin() + 2, sizes.end());
  }
  return types;
}

}  // namespace

std::vector<onnx::TypeProto> infer_types(const onnx::NodeProto& node, const Operands& inputs, int opset) {
  // The first four need their subgraphs followed, and the library crashes on some faulty nodes of the others. archcast
  // has a cost for none of them.
  static const Strings left_unknown{"If",         "Loop",      "Scan",       "SequenceMap",
                                    "MaxRoiPool", "MaxUnpool", "DeformConv", "SplitToSequence"};
  // Before this opset, the library keeps a pool's last window even if it starts in the padding. No runtime does.
  constexpr int mended_pools = 22;
  if (position({"MaxPool", "AveragePool", "LpPool"}, node.op_type())) opset = std::max(opset, mended_pools);
  // ONNX Runtime takes a list of one number for each of a Range's scalars, and exporters rely on that.
  const auto is_list_of_one = [](const Value* input) { return input != nullptr && input->shape == Shape{1}; };
  if (node.op_type() == "Range" && std::ranges::any_of(inputs, is_list_of_one)) {
    std::deque<Value> scalars;
    Operands operands = inputs;
    for (const Value*& input : operands) {
      if (is_list_of_one(input)) input = &scalars.emplace_back(input->data_type, Shape(), input->numbers);
    }
    return infer_types(node, operands, opset);
  }
  // The library forgets that a transform is one-sided by default.
  if (node.op_type() == "STFT" && find_attribute(node, "onesided") == nullptr) {
    onnx::NodeProto stated = node;
    *stated.add_attribute() = onnx::MakeAttribute("onesided", std::int64_t{1});
    return infer_types(stated, inputs, opset);
  }
  const bool is_inferred = is_standard(node) && !position(left_unknown, node.op_type());
  const onnx::OpSchema* schema = is_inferred ? onnx::OpSchemaRegistry::Schema(node.op_type(), opset) : nullptr;
  if (schema != nullptr && schema->has_type_and_shape_inference_function())
    return infer_by_schema(*schema, node, inputs);

  const std::vector<Value> results = infer_runtime_operator(node, inputs);
  std::vector<onnx::TypeProto> types =
      results.empty() ? infer_as_plain(node, inputs) : std::vector<onnx::TypeProto>(node.output_size());
  for (std::size_t at = 0; at < std::min(results.size(), types.size()); ++at)
    set_type(types[at], results[at].data_type, results[at].shape);
  if (const auto type = result_type(node, inputs)) types.front().mutable_tensor_type()->set_elem_type(*type);
  return types;
}

}  // namespace archcast::graph
