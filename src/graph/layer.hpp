#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

namespace archcast::graph {

enum class Op : std::uint8_t {
  conv2d,
  conv_transpose2d,
  dense,
  max_pool2d,
  avg_pool2d,
  global_pool,
  concat,
  add,
  mul,
  activation,
  batch_norm,
  softmax,
  lrn
};
inline constexpr std::array<std::string_view, 13> op_names{
    "conv2d", "conv_transpose2d", "dense",      "max_pool2d", "avg_pool2d", "global_pool", "concat", "add",
    "mul",    "activation",       "batch_norm", "softmax",    "lrn"};

enum class Activation : std::uint8_t {
  none,
  relu,
  relu6,
  hswish,
  hsigmoid,
  sigmoid,
  tanh,
  leaky_relu,
  elu,
  swish,
  gelu,
  abs,
  sqrt
};
inline constexpr std::array<std::string_view, 13> activation_names{
    "none",       "relu", "relu6", "hswish", "hsigmoid", "sigmoid", "tanh",
    "leaky_relu", "elu",  "swish", "gelu",   "abs",      "sqrt"};

enum class Dtype : std::uint8_t { float32, float16, bfloat16, int8, uint8, int16, int32, float64 };
inline constexpr std::array<std::string_view, 8> dtype_names{"float32", "float16", "bfloat16", "int8",
                                                             "uint8",   "int16",   "int32",    "float64"};

enum class Layout : std::uint8_t { nchw, nhwc };
inline constexpr std::array<std::string_view, 2> layout_names{"nchw", "nhwc"};

/// One operator with its shapes. A batch norm and an activation that follow it are part of it, as runtimes fuse them.
struct Layer {
  static constexpr int same = -1;  ///< The padding that makes the output ceil(input / stride).

  Op op = Op::conv2d;
  int batch = 1;
  int in_h = 1;
  int in_w = 1;
  int in_c = 1;
  int out_c = 1;
  int kernel = 1;  ///< For `concat` the number of inputs, and for `lrn` of channels.
  int stride = 1;
  int padding = 0;
  int groups = 1;
  int dilation = 1;
  bool bias = false;
  bool batch_norm = false;
  Activation activation = Activation::none;
  Dtype dtype = Dtype::float32;
  Layout layout = Layout::nchw;

  int out_h() const { return out_side(in_h); }
  int out_w() const { return out_side(in_w); }
  int out_side(int side) const;
  bool has_weights() const { return op == Op::conv2d || op == Op::conv_transpose2d || op == Op::dense; }
  bool has_window() const { return (has_weights() && op != Op::dense) || op == Op::max_pool2d || op == Op::avg_pool2d; }
  bool depthwise() const { return op == Op::conv2d && groups > 1 && groups == in_c; }

  /// Elements, over the whole batch.
  double inputs() const { return 1.0 * batch * in_h * in_w * in_c; }
  double outputs() const { return 1.0 * batch * out_h() * out_w() * out_c; }
  /// The number of weights. 0 for operators other than convolutions and dense layers.
  double weights() const;
  double macs() const;
  /// Weights, biases, and the scale and shift of a batch norm.
  double parameters() const;

  /// Throws a UserError if no such layer can exist.
  void check() const;
  /// As a runtime sees it: a batch norm has become a bias, and of paddings that give one output size, one is chosen.
  Layer deployed() const;

  auto operator<=>(const Layer&) const = default;
};

/// A layer's place in its network.
struct PlacedLayer {
  static constexpr int image = -1;  ///< Stands for the network's input.

  Layer layer;
  std::vector<int> inputs;  ///< The layers that feed it, or `image`.
  int node = -1;            ///< The row of the node matrix that chose it, or -1 if every architecture has it.
  int stage = -1;
  int block = 0;  ///< Layers that a block table measures together share a number.
  /// A bit for each input that only stands in for zeros of its shape. That changes no cost.
  unsigned zeroed_inputs = 0;
};

struct Costs {
  double macs = 0;
  double parameters = 0;
  /// Elements that convolutions, dense layers and pools read and write. Element-wise layers are taken as fused.
  double traffic = 0;
  double depthwise_macs = 0;

  Costs& operator+=(const Layer& layer);
};

}  // namespace archcast::graph
