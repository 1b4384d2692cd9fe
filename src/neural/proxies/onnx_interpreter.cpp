#include "neural/proxies/onnx_interpreter.hpp"

#include <set>

#include "core/error.hpp"

namespace archcast::neural {
namespace {

using graph::Shape;
using graph::edit::Node;

/// A node with its inputs. One that is left out is undefined.
struct NodeCall {
  const Node& node;
  std::vector<Tensor> inputs;

  Tensor operator[](std::size_t at) const { return at < inputs.size() ? inputs[at] : Tensor(); }
  /// Later opsets have as an input what earlier ones have as an attribute.
  Shape list(std::size_t at, const char* attribute, const Shape& usual = {}) const {
    return (*this)[at].defined() ? to_vector<std::int64_t>(inputs[at]) : node.attribute(attribute, usual);
  }
  double real(const char* attribute, float usual) const { return node.attribute(attribute, usual); }
  Shape for_each_side(const char* attribute, std::int64_t usual) const {
    return node.attribute(attribute, Shape(inputs[0].dim() - 2, usual));
  }
};

/// ONNX lists all starts and then all ends, and LibTorch pairs them from the last axis on.
Tensor pad_sides(const Tensor& x, const Shape& pads, double value) {
  Shape paired;
  for (std::size_t axis = pads.size() / 2; axis-- > 0;)
    paired.insert(paired.end(), {pads[axis], pads[axis + (pads.size() / 2)]});
  return std::ranges::count(pads, 0) == std::ssize(pads) ? x : torch::constant_pad_nd(x, paired, value);
}

Tensor padded_input(const NodeCall& call, const Shape& kernel, double value) {
  Shape pads = call.node.attribute("pads", Shape(2 * kernel.size()));
  for (std::size_t axis = 0;
       axis < kernel.size() && call.node.attribute<std::string>("auto_pad", "").starts_with("SAME"); ++axis) {
    const std::int64_t stride = call.for_each_side("strides", 1)[axis];
    const std::int64_t reach = 1 + ((kernel[axis] - 1) * call.for_each_side("dilations", 1)[axis]);
    const std::int64_t total =
        std::max<std::int64_t>(0, reach - 1 - ((call[0].size(2 + static_cast<int>(axis)) - 1) % stride));
    std::tie(pads[axis], pads[axis + kernel.size()]) = std::pair(total / 2, total - (total / 2));
  }
  return pad_sides(call[0], pads, value);
}

Tensor convolution(const NodeCall& call) {
  const Shape kernel = call[1].sizes().slice(2).vec();
  const Shape none(kernel.size());
  return torch::convolution(padded_input(call, kernel, 0), call[1], call[2], call.for_each_side("strides", 1), none,
                            call.for_each_side("dilations", 1), false, none, call.node.integer("group", 1));
}

Tensor transposed_convolution_of(const NodeCall& call) {
  Shape pads = call.for_each_side("pads", 0);
  pads.resize(call[0].dim() - 2);
  return torch::convolution(call[0], call[1], call[2], call.for_each_side("strides", 1), pads,
                            call.for_each_side("dilations", 1), true, call.for_each_side("output_padding", 0),
                            call.node.integer("group", 1));
}

Tensor pooling(const NodeCall& call) {
  const bool by_mean = call.node.type == "AveragePool";
  const Shape kernel = call.node.attribute("kernel_shape", Shape());
  const Shape strides = call.for_each_side("strides", 1);
  const bool ceil = call.node.integer("ceil_mode", 0) != 0;
  const Tensor x = padded_input(call, kernel, by_mean ? 0 : -INFINITY);
  if (kernel.size() == 1)
    return by_mean ? torch::avg_pool1d(x, kernel, strides, 0, ceil) : torch::max_pool1d(x, kernel, strides, 0, 1, ceil);
  return by_mean ? torch::avg_pool2d(x, kernel, strides, 0, ceil) : torch::max_pool2d(x, kernel, strides, 0, 1, ceil);
}

Tensor general_product(const NodeCall& call) {
  const auto operand = [&](std::size_t at, const char* flag) {
    return call.node.integer(flag, 0) != 0 ? call[at].t() : call[at];
  };
  const Tensor product = call.real("alpha", 1) * operand(0, "transA").mm(operand(1, "transB"));
  return call[2].defined() ? product + (call.real("beta", 1) * call[2]) : product;
}

Tensor reshaped(const NodeCall& call) {
  Shape shape = call.list(1, "shape");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && call.node.integer("allowzero", 0) == 0) shape[axis] = call[0].size(static_cast<int>(axis));
  }
  return call[0].reshape(shape);
}

Tensor sliced(const NodeCall& call) {
  const Shape starts = call.list(1, "starts");
  const Shape ends = call.list(2, "ends");
  const Shape axes = call.list(3, "axes", to_vector<std::int64_t>(torch::arange(std::ssize(starts))));
  const Shape steps = call.list(4, "steps", Shape(starts.size(), 1));
  Tensor x = call[0];
  for (std::size_t at = 0; at < starts.size(); ++at) {
    const auto from_end = [&](std::int64_t place) {
      return place < 0 ? -1 - place : x.size(axes[at]) - 1 - std::min(place, x.size(axes[at]) - 1);
    };
    x = steps[at] > 0 ? x.slice(axes[at], starts[at], ends[at], steps[at])
                      : x.flip(axes[at]).slice(axes[at], from_end(starts[at]), from_end(ends[at]), -steps[at]);
  }
  return x;
}

Tensor gathered(const NodeCall& call) {
  const std::int64_t axis = (call.node.integer("axis", 0) + call[0].dim()) % call[0].dim();
  Shape shape = call[0].sizes().vec();
  shape.insert(shape.erase(shape.begin() + axis), call[1].sizes().begin(), call[1].sizes().end());
  return call[0].index_select(axis, call[1].flatten().to(torch::kInt64).remainder(call[0].size(axis))).reshape(shape);
}

Tensor unsqueezed(const NodeCall& call) {
  Shape axes = call.list(1, "axes");
  for (std::int64_t& axis : axes) axis += axis < 0 ? call[0].dim() + std::ssize(axes) : 0;
  std::ranges::sort(axes);
  Tensor x = call[0];
  for (const std::int64_t axis : axes) x = x.unsqueeze(axis);
  return x;
}

/// Every real becomes float32, and every integer int64.
Tensor cast(const NodeCall& call) {
  const auto type = static_cast<graph::DataType>(call.node.integer("to", 1));
  if (type == graph::DataType::boolean) return call[0].to(torch::kBool);
  if (!graph::is_real(type)) return call[0].to(torch::kInt64);
  return call[0].is_floating_point() ? call[0] : call[0].to(torch::kFloat32);
}

Tensor tensor_of(const graph::edit::Constant& constant) {
  if (constant.type == graph::DataType::float32) return to_tensor(constant.floats(), constant.shape);
  if (constant.type == graph::DataType::int64)
    return to_tensor(graph::edit::integers_of(constant.array()), constant.shape);
  const auto type = constant.type == graph::DataType::boolean ? torch::kBool : torch::kInt64;
  return to_tensor(constant.array().numbers(), constant.shape)
      .to(graph::is_real(constant.type) ? torch::kFloat32 : type);
}

Tensor constant_of_shape(const NodeCall& call) {
  const bool is_stated = !call.node.other_attributes.empty();
  if (is_stated && !call.node.tensors.contains("value"))
    fail("the value of its node {} is of a rare type", excerpt(call.node.name));
  const Tensor value = is_stated ? tensor_of(call.node.tensors.at("value")) : torch::zeros({1});
  return value.reshape({}).to(call[0].device()).expand(call.list(0, ""));
}

using Operation = Tensor (*)(const NodeCall&);

const std::map<std::string, Operation>& onnx_operations() {
  using Call = const NodeCall&;
  static const std::map<std::string, Operation> all{
      {"Conv", convolution},
      {"ConvTranspose", transposed_convolution_of},
      {"Gemm", general_product},
      {"MatMul", [](Call c) { return c[0].matmul(c[1].to(c[0].dtype())); }},
      {"MaxPool", pooling},
      {"AveragePool", pooling},
      {"GlobalAveragePool",
       [](Call c) {
         return c[0].flatten(2).mean(2).view(Shape{c[0].size(0), c[0].size(1), 1, 1}).flatten(c[0].dim() - 1);
       }},
      {"GlobalMaxPool",
       [](Call c) {
         return c[0].flatten(2).amax(2).view(Shape{c[0].size(0), c[0].size(1), 1, 1}).flatten(c[0].dim() - 1);
       }},
      {"ReduceMean", [](Call c) { return c[0].mean(c.list(1, "axes"), c.node.integer("keepdims", 1) != 0); }},
      {"ReduceSum", [](Call c) { return c[0].sum(c.list(1, "axes"), c.node.integer("keepdims", 1) != 0); }},
      {"ReduceMax", [](Call c) { return c[0].amax(c.list(1, "axes"), c.node.integer("keepdims", 1) != 0); }},
      {"BatchNormalization",
       [](Call c) {
         return torch::batch_norm(c[0], c[1], c[2], c[3], c[4], false, 0, c.real("epsilon", 1e-5), false);
       }},
      {"InstanceNormalization",
       [](Call c) { return torch::group_norm(c[0], c[0].size(1), c[1], c[2], c.real("epsilon", 1e-5)); }},
      {"LayerNormalization",
       [](Call c) { return torch::layer_norm(c[0], c[1].sizes(), c[1], c[2], c.real("epsilon", 1e-5)); }},
      {"Softmax", [](Call c) { return c[0].softmax(c.node.integer("axis", -1)); }},
      {"LogSoftmax", [](Call c) { return c[0].log_softmax(c.node.integer("axis", -1)); }},
      {"Relu", [](Call c) { return c[0].relu(); }},
      {"LeakyRelu", [](Call c) { return torch::leaky_relu(c[0], c.real("alpha", 0.01)); }},
      {"PRelu", [](Call c) { return torch::where(c[0] > 0, c[0], c[0] * c[1]); }},
      {"Elu", [](Call c) { return torch::elu(c[0], c.real("alpha", 1)); }},
      {"Clip",
       [](Call c) {
         return c[0].clamp(c[1].defined() ? c[1].item<double>() : -INFINITY,
                           c[2].defined() ? c[2].item<double>() : INFINITY);
       }},
      {"HardSwish", [](Call c) { return torch::hardswish(c[0]); }},
      {"HardSigmoid", [](Call c) { return ((c.real("alpha", 0.2) * c[0]) + c.real("beta", 0.5)).clamp(0, 1); }},
      {"Gelu", [](Call c) { return torch::gelu(c[0]); }},
      {"Softplus", [](Call c) { return torch::softplus(c[0]); }},
      {"Sigmoid", [](Call c) { return c[0].sigmoid(); }},
      {"Tanh", [](Call c) { return c[0].tanh(); }},
      {"Erf", [](Call c) { return c[0].erf(); }},
      {"Exp", [](Call c) { return c[0].exp(); }},
      {"Log", [](Call c) { return c[0].log(); }},
      {"Sin", [](Call c) { return c[0].sin(); }},
      {"Cos", [](Call c) { return c[0].cos(); }},
      {"Sqrt", [](Call c) { return c[0].sqrt(); }},
      {"Abs", [](Call c) { return c[0].abs(); }},
      {"Neg", [](Call c) { return -c[0]; }},
      {"Reciprocal", [](Call c) { return c[0].reciprocal(); }},
      {"Add", [](Call c) { return c[0] + c[1]; }},
      {"Sub", [](Call c) { return c[0] - c[1]; }},
      {"Mul", [](Call c) { return c[0] * c[1]; }},
      {"Div", [](Call c) { return c[0].is_floating_point() ? c[0] / c[1] : c[0].div(c[1], "trunc"); }},
      {"Mod", [](Call c) { return c[0].remainder(c[1]); }},
      {"Pow", [](Call c) { return c[0].pow(c[1]); }},
      {"Equal", [](Call c) { return c[0] == c[1]; }},
      {"Less", [](Call c) { return c[0] < c[1]; }},
      {"Greater", [](Call c) { return c[0] > c[1]; }},
      {"Not", [](Call c) { return c[0].logical_not(); }},
      {"Where", [](Call c) { return torch::where(c[0], c[1], c[2]); }},
      {"Cast", cast},
      {"Identity", [](Call c) { return c[0]; }},
      {"Dropout", [](Call c) { return c[0]; }},
      {"Shape",
       [](Call c) {
         return to_tensor(c[0].sizes().vec())
             .slice(0, c.node.integer("start", 0), c.node.integer("end", 99))
             .to(c[0].device());
       }},
      {"ConstantOfShape", constant_of_shape},
      {"Range", [](Call c) { return torch::arange(c[0].item(), c[1].item(), c[2].item(), c[0].options()); }},
      {"Reshape", reshaped},
      {"Flatten",
       [](Call c) {
         return c[0].reshape(
             {c10::multiply_integers(c[0].sizes().slice(0, (c.node.integer("axis", 1) + c[0].dim()) % c[0].dim())),
              -1});
       }},
      {"Squeeze", [](Call c) { return c.list(1, "axes").empty() ? c[0].squeeze() : c[0].squeeze(c.list(1, "axes")); }},
      {"Unsqueeze", unsqueezed},
      {"Transpose",
       [](Call c) {
         return c[0].permute(c.node.attribute("perm", to_vector<std::int64_t>(torch::arange(c[0].dim()).flip(0))));
       }},
      {"Expand", [](Call c) { return c[0].expand(at::infer_size(c[0].sizes(), c.list(1, ""))); }},
      {"Concat", [](Call c) { return torch::cat(c.inputs, c.node.integer("axis", 0)); }},
      {"Slice", sliced},
      {"Gather", gathered},
      {"Pad", [](Call c) { return pad_sides(c[0], c.list(1, "pads"), c[2].defined() ? c[2].item<double>() : 0); }}};
  return all;
}

std::vector<Tensor> results_of(const NodeCall& call) {
  if (call.node.type != "Split") return {onnx_operations().at(call.node.type)(call)};
  const int axis = call.node.integer("axis", 0);
  const Shape sizes = call.list(1, "split");
  return sizes.empty() ? call[0].chunk(std::ssize(call.node.outputs), axis) : call[0].split_with_sizes(sizes, axis);
}

}  // namespace

OnnxInterpreter::OnnxInterpreter(graph::edit::Model model, torch::Device device) : model_(std::move(model)) {
  std::set<std::string> unknown;
  for (const Node& node : model_.nodes) {
    if (node.type != "Split" && !onnx_operations().contains(node.type)) unknown.insert(node.type);
  }
  if (!unknown.empty())
    fail("no gradients are computed through its {}", listing({unknown.begin(), unknown.end()}, "and"));
  for (const auto& [name, constant] : std::exchange(model_.constants, {}))
    constants[name] = tensor_of(constant).to(device);
}

Strings OnnxInterpreter::weight_names() const {
  std::set<std::string> names;
  for (const Node& node : model_.nodes) {
    if (node.is_any_of({"Conv", "ConvTranspose", "Gemm", "MatMul"}) && constants.contains(node.input(1)))
      names.insert(node.input(1));
  }
  return {names.begin(), names.end()};
}

Tensor OnnxInterpreter::run(Values inputs, const Watcher& watch) const {
  Values values = std::move(inputs);
  values.insert(constants.begin(), constants.end());
  for (const Node& node : model_.nodes) {
    NodeCall call{node};
    for (const std::string& name : node.inputs) {
      if (!name.empty() && !values.contains(name))
        fail("its tensor {} is of a kind that cannot be computed with", excerpt(name));
      call.inputs.push_back(name.empty() ? Tensor() : values.at(name));
    }
    watch(node, call[0]);
    try {
      std::vector<Tensor> results = results_of(call);
      if (normalises_maps && node.is_any_of({"Conv", "BatchNormalization"}) && results[0].dim() > 2 &&
          results[0].flatten(2).size(2) > 1)
        results[0] = torch::group_norm(results[0], results[0].size(1));
      for (std::size_t at = 0; at < std::min(results.size(), node.outputs.size()); ++at)
        values[node.outputs[at]] = results[at];
    } catch (const c10::Error& error) {
      fail("its node {} could not be run: {:.200}", excerpt(node.name), error.what_without_backtrace());
    }
  }
  return values.at(model_.outputs.front());
}

}  // namespace archcast::neural
