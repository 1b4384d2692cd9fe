#include "graph/operators.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/text.hpp"

namespace archcast::graph {
namespace {

struct KindEntry {
  std::string_view name;
  Family family;
  std::string_view types;  ///< Its operators, separated by spaces. kind_of() tells some apart by their inputs.
};

constexpr std::array<KindEntry, kind_count> kind_entries{{
    {"conv", Family::product, "Conv"},
    {"pointwise_conv", Family::product, ""},
    {"depthwise_conv", Family::product, ""},
    {"grouped_conv", Family::product, ""},
    {"transposed_conv", Family::product, "ConvTranspose"},
    {"dense", Family::product, ""},
    {"matmul", Family::product, "MatMul Gemm Attention"},
    {"einsum", Family::product, "Einsum"},
    {"recurrent", Family::product, "LSTM GRU RNN"},
    {"batch_norm", Family::elementwise, "BatchNormalization"},
    {"layer_norm", Family::normalisation, "LayerNormalization RMSNormalization LpNormalization"},
    {"instance_norm", Family::normalisation, "InstanceNormalization GroupNormalization MeanVarianceNormalization"},
    {"local_norm", Family::normalisation, "LRN"},
    {"softmax", Family::normalisation, "Softmax LogSoftmax Hardmax"},
    {"relu", Family::elementwise, "Relu Clip LeakyRelu PRelu ThresholdedRelu"},
    {"hard_activation", Family::elementwise, "HardSwish HardSigmoid Softsign Shrink"},
    {"sigmoid", Family::elementwise, "Sigmoid Swish"},
    {"erf", Family::elementwise, "Erf"},
    {"gelu", Family::elementwise, "Gelu"},
    {"transcendental", Family::elementwise,
     "Tanh Exp Log Pow Sqrt Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Elu Selu Celu Softplus Mish "
     "RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
    {"add", Family::elementwise, "Add Sub Sum Mean Neg Abs"},
    {"add_constant", Family::elementwise, ""},
    {"multiply", Family::elementwise, "Mul RotaryEmbedding"},
    {"multiply_constant", Family::elementwise, ""},
    {"divide", Family::elementwise, "Div Reciprocal Mod"},
    {"select", Family::elementwise,
     "Where Min Max Equal Less Greater LessOrEqual GreaterOrEqual And Or Xor Not IsNaN IsInf Sign Floor Ceil Round "
     "Trilu BitShift BitwiseAnd BitwiseOr BitwiseXor BitwiseNot"},
    {"cast", Family::elementwise, "Cast CastLike"},
    {"quantize", Family::elementwise, "QuantizeLinear DynamicQuantizeLinear"},
    {"dequantize", Family::elementwise, "DequantizeLinear"},
    {"max_pool", Family::reduction, "MaxPool"},
    {"average_pool", Family::reduction, "AveragePool LpPool"},
    {"global_pool", Family::reduction, "GlobalAveragePool GlobalMaxPool GlobalLpPool"},
    {"reduce", Family::reduction,
     "ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp "
     "ReduceSumSquare ArgMax ArgMin CumSum TopK"},
    {"view", Family::movement, "Reshape Flatten Squeeze Unsqueeze Identity Dropout Shape Size"},
    {"transpose", Family::movement, "Transpose DepthToSpace SpaceToDepth"},
    {"concat", Family::movement, "Concat"},
    {"slice", Family::movement, "Slice Split"},
    {"gather", Family::movement,
     "Gather GatherElements GatherND ScatterElements ScatterND TensorScatter ReverseSequence OneHot NonZero Compress"},
    {"pad", Family::movement, "Pad"},
    {"resize", Family::movement, "Resize Upsample GridSample"},
    {"expand", Family::movement, "Expand Tile Range ConstantOfShape"},
    {"unknown", Family::other, ""},
}};

/// The result's scale and zero point come first, and each tensor is followed by its own.
std::vector<int> quantised_concat_inputs() {
  std::vector<int> positions(4096);
  for (int at = 0; at < positions.size(); ++at) positions[at] = 2 + (3 * at);
  return positions;
}

Kind kind_of_type(std::string_view type) {
  static const auto kinds = [] {
    std::unordered_map<std::string_view, Kind> by_type;
    for (std::size_t kind = 0; kind < kind_count; ++kind) {
      for (const std::string_view name : split(kind_entries[kind].types, ' ')) {
        if (!name.empty()) by_type[name] = static_cast<Kind>(kind);
      }
    }
    return by_type;
  }();
  const auto found = kinds.find(standard_form(type).type);
  return found == kinds.end() ? Kind::unknown : found->second;
}

Kind kind_of_convolution(const Graph& network, const Operator& op) {
  const Tensor* weights = network.input_of(op, 1);
  if (op.groups > 1)
    return weights != nullptr && weights->shape.size() > 1 && weights->shape[1] == 1 ? Kind::depthwise_conv
                                                                                     : Kind::grouped_conv;
  return count_elements(op.kernel) == 1 ? Kind::pointwise_conv : Kind::conv;
}

/// Runtimes multiply the operands in pairs, from the left, and sum over a letter once nothing later has it. An ellipsis
/// stands for its operand's remaining sizes.
double einsum_macs(const Graph& network, const Operator& op, std::string_view equation) {
  const std::string plain = replace_all(replace_all(std::string(equation), " ", ""), "...", ".");
  const std::string operands = plain.substr(0, plain.find("->"));
  const auto is_in_result = [&](char letter) {
    if (operands.size() < plain.size()) return plain.find(letter, operands.size()) != std::string::npos;
    return letter == '.' || std::ranges::count(operands, letter) == 1;
  };
  std::map<char, double> sizes;  // Of the letters of the product so far.
  double macs = 0;
  std::size_t position = 0;
  std::size_t read = 0;
  for (const std::string_view letters : split(operands, ',')) {
    const Tensor* operand = network.input_of(op, position++);
    if (operand == nullptr || operand->shape.size() + 1 < letters.size()) return 0;
    auto size = operand->shape.begin();
    for (const char letter : letters) {
      const std::ptrdiff_t wanted = letter == '.' ? std::ssize(operand->shape) + 1 - std::ssize(letters) : 1;
      const auto end = size + std::min(wanted, operand->shape.end() - size);
      sizes[letter] = std::max(sizes[letter], count_elements({std::exchange(size, end), end}));
    }
    double product = position > 1 ? 1 : 0;
    for (const auto& [letter, length] : sizes) product *= length;
    macs += product;
    read += letters.size() + 1;
    std::erase_if(sizes, [&](const auto& entry) {
      return !is_in_result(entry.first) && operands.find(entry.first, read) == std::string::npos;
    });
  }
  return macs;
}

}  // namespace

std::string_view name_of(Kind kind) { return kind_entries[static_cast<std::size_t>(kind)].name; }

Family family_of(Kind kind) { return kind_entries[static_cast<std::size_t>(kind)].family; }

StandardForm standard_form(std::string_view type) {
  // Those that ONNX lacks are ONNX Runtime's, which its quantiser and optimiser write.
  static const std::unordered_map<std::string_view, StandardForm> forms{
      {"QLinearConv", {"Conv", {0, 3, 8}}},
      {"ConvInteger", {"Conv", {0, 1}}},
      {"FusedConv", {"Conv", {0, 1, 2, 3}}},
      {"QLinearMatMul", {"MatMul", {0, 3}}},
      {"MatMulInteger", {"MatMul", {0, 1}}},
      {"MatMulIntegerToFloat", {"MatMul", {0, 1}}},
      {"DynamicQuantizeMatMul", {"MatMul", {0, 1}}},
      {"QGemm", {"Gemm", {0, 3, 6}}},
      {"FusedGemm", {"Gemm"}},
      {"FusedMatMul", {"MatMul"}},
      {"TransposeMatMul", {"MatMul"}},
      {"MatMulNBits", {"MatMul", {0, 1, 2}}},
      {"MatMulBnb4", {"MatMul", {0, 1, 2}}},
      {"DynamicQuantizeLSTM", {"LSTM", {0, 1, 2, 3, 4, 5, 6, 7}}},
      {"QAttention", {"Attention"}},
      {"MultiHeadAttention", {"Attention"}},
      {"GroupQueryAttention", {"Attention"}},
      {"GatherBlockQuantized", {"Gather", {0, 1, 2}}},
      {"QLinearWhere", {"Where", {0, 1, 4}}},
      {"NhwcMaxPool", {"MaxPool"}},
      {"ReorderInput", {"Transpose"}},
      {"ReorderOutput", {"Transpose"}},
      {"GroupNorm", {"GroupNormalization"}},
      {"BiasAdd", {"Sum"}},
      {"BiasSplitGelu", {"Gelu"}},
      {"QLinearAdd", {"Add", {0, 3}}},
      {"QLinearMul", {"Mul", {0, 3}}},
      {"QLinearSigmoid", {"Sigmoid", {0}}},
      {"QLinearLeakyRelu", {"LeakyRelu", {0}}},
      {"QLinearSoftmax", {"Softmax", {0}}},
      {"QLinearAveragePool", {"AveragePool", {0}}},
      {"QLinearGlobalAveragePool", {"GlobalAveragePool", {0}}},
      {"QLinearConcat", {"Concat", quantised_concat_inputs()}},
      {"BiasGelu", {"Gelu"}},
      {"FastGelu", {"Gelu"}},
      {"QuickGelu", {"Swish"}},
      {"SimplifiedLayerNormalization", {"LayerNormalization"}}};
  const auto found = forms.find(type);
  return found == forms.end() ? StandardForm{type} : found->second;
}

bool is_known_operator(std::string_view type) { return kind_of_type(type) != Kind::unknown; }

Kind kind_of(const Graph& network, const Operator& op) {
  const Kind kind = op.understood ? kind_of_type(op.type) : Kind::unknown;
  const auto is_constant = [&](std::size_t position) {
    const Tensor* input = network.input_of(op, position);
    return input != nullptr && input->constant;
  };
  const bool has_constant = is_constant(0) || is_constant(1);
  if (kind == Kind::conv) return kind_of_convolution(network, op);
  if (kind == Kind::matmul && has_constant) return Kind::dense;
  if (kind == Kind::add && has_constant) return Kind::add_constant;
  if (kind == Kind::multiply && has_constant) return Kind::multiply_constant;
  return kind;
}

bool is_attention(const Operator& op) { return standard_form(op.type).type == "Attention"; }

double count_macs(const Graph& network, const Operator& op, std::string_view equation) {
  const std::string_view type = standard_form(op.type).type;
  const Tensor* first = network.input_of(op, 0);
  const Tensor* second = network.input_of(op, 1);
  const Tensor* third = network.input_of(op, 2);
  if (type == "Einsum") return einsum_macs(network, op, equation);
  if (first == nullptr || second == nullptr || first->shape.empty() || second->shape.empty()) return 0;
  if (first->elements() == 0 || second->elements() == 0) return 0;
  const Tensor& output = network.tensors[op.outputs.front()];
  const auto last_size = static_cast<double>(first->shape.back());
  const double weights_of_one_channel = second->elements() / static_cast<double>(second->shape.front());

  if (type == "Conv") return output.elements() * weights_of_one_channel;
  if (type == "ConvTranspose") return first->elements() * weights_of_one_channel;
  if (type == "MatMul") return output.elements() * last_size;
  if (type == "Gemm" && output.shape.size() == 2) return first->elements() * static_cast<double>(output.shape.back());
  if (third == nullptr) return 0;
  // Each step of each sequence meets every input and recurrent weight once.
  if (kind_of_type(type) == Kind::recurrent)
    return first->elements() / last_size * (second->elements() + third->elements());

  return 0;
}

Traffic traffic_of(const Graph& network, const Operator& op) {
  const Kind kind = kind_of(network, op);
  Traffic traffic;
  if (kind == Kind::view) return traffic;
  for (const int id : op.outputs) traffic.written += network.tensors[id].bytes();
  for (const int id : op.inputs) {
    if (id == Tensor::none) continue;
    const Tensor& input = network.tensors[id];
    // These read only what they write, however large their input is.
    const bool picks = kind == Kind::slice || kind == Kind::gather;
    (input.constant ? traffic.weights : traffic.read) +=
        picks ? std::min(input.bytes(), traffic.written) : input.bytes();
  }
  return traffic;
}

}  // namespace archcast::graph
