#include "measure/probes/network.hpp"

#include <fmt/ranges.h>
#include <cstring>
#include <numbers>

namespace archcast::measure {

namespace {

// These keep the activations of random weights within the range of a byte.
constexpr double activation_scale = 0.05;
constexpr double weight_scale = 0.0005;

}  // namespace

std::string ProbeNetwork::declare(Strings& list, std::string_view type, const graph::Shape& shape,
                                  std::string_view value) {
  std::string name = fmt::format("t{}", names_++);
  list.push_back(fmt::format("{}{} {}{}", type.empty() ? real_type() : type,
                             shape.empty() ? "" : fmt::format("{}", shape), name, value));
  return name;
}

std::string ProbeNetwork::input(const graph::Shape& shape, std::string_view type) {
  return declare(inputs_, type, shape, "");
}

std::string ProbeNetwork::weights(const graph::Shape& shape, std::string_view type) {
  return declare(initializers_, type, shape, R"( = ["location": "absent"])");
}

std::string ProbeNetwork::integers(const graph::Shape& values) {
  return declare(initializers_, "int64", {std::ssize(values)}, fmt::format(" = {{{}}}", fmt::join(values, ",")));
}

std::string ProbeNetwork::constant(std::string_view type, double value) {
  return declare(initializers_, type, {}, fmt::format(" = {{{}}}", value));
}

std::string ProbeNetwork::scalar(double value) {
  if (precision != ProbePrecision::half) return constant("float", value);
  // The syntax takes a float16 as its bits.
  std::uint16_t bits = 0;
  std::memcpy(&bits, graph::Array::filled(graph::DataType::float16, {}, std::array{value}).bytes.data(), sizeof(bits));
  return constant("float16", bits);
}

Strings ProbeNetwork::nodes(const std::string& op, const Strings& inputs, int results) {
  Strings names;
  for (int at = 0; at < results; ++at) names.push_back(fmt::format("t{}", names_++));
  nodes_.push_back(fmt::format("{} = {}({})", join(names, ","), op, join(inputs, ",")));
  return names;
}

void ProbeNetwork::output(const std::string& x) { outputs_.push_back(fmt::format("{}[] {}", real_type(), x)); }

std::string ProbeNetwork::text() const {
  return fmt::format(R"(<ir_version: 8, opset_import: ["": {}, "com.microsoft": 1]> probe ({}) => ({}) <{}> {{{}}})",
                     opset_, join(inputs_, ","), join(outputs_, ","), join(initializers_, ","), join(nodes_, "\n"));
}

std::string ProbeNetwork::transpose(const std::string& x, const graph::Shape& order) {
  return node(fmt::format("Transpose<perm={}>", order), {x});
}

std::string ProbeNetwork::slice(const std::string& x, std::int64_t axis, std::int64_t start, std::int64_t end) {
  return node("Slice", {x, integers({start}), integers({end}), integers({axis})});
}

std::string ProbeNetwork::requantised(const std::string& x) {
  if (precision != ProbePrecision::static_int8) return x;
  if (quantised_.contains(x)) return quantised_.at(x).front();
  const std::string scale = constant("float", activation_scale);
  const std::string zero = constant("uint8", 128);
  std::string result = node("DequantizeLinear", {node("QuantizeLinear", {x, scale, zero}), scale, zero});
  quantised_[x] = quantised_[result] = {result};
  return result;
}

std::string ProbeNetwork::dequantised_weights(const graph::Shape& shape) {
  return node("DequantizeLinear", {weights(shape, "int8"), constant("float", weight_scale), constant("int8", 0)});
}

std::string ProbeNetwork::dynamic_product(const std::string& product, const std::string& x, const graph::Shape& shape) {
  if (!quantised_.contains(x)) quantised_[x] = nodes("DynamicQuantizeLinear", {x}, 3);
  const Strings& quantised = quantised_.at(x);
  const std::string type = product.starts_with("Conv") ? "uint8" : "int8";
  const std::string sums =
      node(product, {quantised[0], weights(shape, type), quantised[2], constant(type, type == "uint8" ? 128 : 0)});
  return node("Mul", {node("Cast<to=1>", {sums}), node("Mul", {quantised[1], constant("float", weight_scale)})});
}

std::string ProbeNetwork::convolve(const std::string& op, const std::string& x, const graph::Shape& shape, bool bias) {
  if (precision == ProbePrecision::dynamic_int8) {
    graph::Shape by_channel(shape.size() - 1, 1);
    by_channel.front() = shape.front();
    return node("Add", {dynamic_product(replace_all(op, "Conv", "ConvInteger"), x, shape), weights(by_channel)});
  }
  if (precision == ProbePrecision::static_int8) {
    const std::string shifts = node(
        "DequantizeLinear",
        {weights({shape.front()}, "int32"), constant("float", activation_scale * weight_scale), constant("int32", 0)});
    return requantised(node(op, {requantised(x), dequantised_weights(shape), shifts}));
  }
  return node(op, bias ? Strings{x, weights(shape), weights({shape.front()})} : Strings{x, weights(shape)});
}

std::string ProbeNetwork::linear(const std::string& x, std::int64_t from, std::int64_t to, bool bias) {
  std::string product;
  if (precision == ProbePrecision::dynamic_int8) {
    product = dynamic_product("MatMulInteger", x, {from, to});
  } else if (precision == ProbePrecision::static_int8) {
    product = requantised(node("MatMul", {requantised(x), dequantised_weights({from, to})}));
  } else if (precision == ProbePrecision::int4) {
    constexpr std::int64_t block = 32;
    const std::int64_t blocks = (from + block - 1) / block;
    const std::string scales = node("Mul", {weights({to * blocks}), scalar(0.3 / std::sqrt(from))});
    product = node(fmt::format("com.microsoft.MatMulNBits<K={},N={},bits=4,block_size={}>", from, to, block),
                   {x, weights({to, blocks, block / 2}, "uint8"), scales});
  } else {
    product = node("MatMul", {x, weights({from, to})});
  }
  return bias ? node("Add", {product, weights({to})}) : product;
}

std::string ProbeNetwork::activate(const std::string& x, Activation activation) {
  const auto gated = [&](const std::string& gate) { return requantised(node("Mul", {x, requantised(gate)})); };
  const auto half_of_sum = [&](const std::string& curve) {
    return node("Mul", {node("Mul", {x, node("Add", {curve, scalar(1)})}), scalar(0.5)});
  };
  // A quantiser leaves out a ReLU, since quantising clips.
  const bool is_clipped = precision == ProbePrecision::static_int8 && quantised_.contains(x);
  switch (activation) {
    case Activation::relu:
      return is_clipped ? x : node("Relu", {x});
    case Activation::relu6:
      return is_clipped ? x : node("Clip", {x, scalar(0), scalar(6)});
    case Activation::leaky_relu:
      return requantised(node("LeakyRelu", {x}));
    case Activation::swish:
      return gated(node("Sigmoid", {x}));
    case Activation::hard_swish:
      return chance(0.5) ? node("HardSwish", {x}) : gated(node("HardSigmoid<alpha=0.16666667>", {x}));
    case Activation::gelu:
      return half_of_sum(node("Erf", {node("Div", {x, scalar(std::numbers::sqrt2)})}));
    case Activation::quick_gelu:
      return gated(node("Sigmoid", {node("Mul", {x, scalar(1.702)})}));
    case Activation::mish:
      return gated(node("Tanh", {node("Softplus", {x})}));
    case Activation::tanh_gelu:
      break;
  }
  const std::string cubic = node("Add", {x, node("Mul", {node("Pow", {x, scalar(3)}), scalar(0.044715)})});
  const std::string curve = node("Tanh", {node("Mul", {cubic, scalar(std::sqrt(2 / std::numbers::pi))})});
  return node("Mul", {node("Mul", {x, scalar(0.5)}), node("Add", {curve, scalar(1)})});
}

std::string ProbeNetwork::normalise(const std::string& x, std::int64_t width, Norm norm) {
  // ONNX Runtime fails to optimise a norm that is written out in float16.
  if (norm == Norm::layer || precision == ProbePrecision::half) {
    opset_ = 17;
    return node("LayerNormalization<axis=-1>", {x, weights({width}), weights({width})});
  }
  const auto mean = [&](const std::string& values) { return node("ReduceMean<axes=[-1]>", {values}); };
  const std::string centred = norm == Norm::written_out ? node("Sub", {x, mean(x)}) : x;
  const std::string deviation = node("Sqrt", {node("Add", {mean(node("Pow", {centred, scalar(2)})), scalar(1e-5)})});
  if (norm == Norm::written_out)
    return node("Add", {node("Mul", {node("Div", {centred, deviation}), weights({width})}), weights({width})});
  return node("Mul", {weights({width}), node("Mul", {x, node("Div", {scalar(1), deviation})})});
}

std::int64_t ProbeNetwork::size_between(double least, double most) {
  return std::llround(least * std::pow(most / least, rng.uniform()));
}

}  // namespace archcast::measure
