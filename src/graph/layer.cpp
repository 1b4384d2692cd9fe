#include "graph/layer.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace archcast::graph {

int Layer::out_side(int side) const {
  if (op == Op::dense || op == Op::global_pool) return 1;
  if (!has_window()) return side;
  const int reach = (dilation * (kernel - 1)) + 1;
  if (op == Op::conv_transpose2d)
    return padding == same ? side * stride : ((side - 1) * stride) - (2 * padding) + reach;
  if (padding == same) return (side + stride - 1) / stride;
  return side + (2 * padding) < reach ? 0 : ((side + (2 * padding) - reach) / stride) + 1;
}

double Layer::weights() const {
  if (op == Op::dense) return 1.0 * in_h * in_w * in_c * out_c;
  return has_weights() ? 1.0 * kernel * kernel * in_c / groups * out_c : 0;
}

double Layer::macs() const {
  return weights() * batch * (op == Op::conv_transpose2d ? 1.0 * in_h * in_w : 1.0 * out_h() * out_w());
}

double Layer::parameters() const {
  return weights() + (bias ? out_c : 0) + (batch_norm || op == Op::batch_norm ? 2 * out_c : 0);
}

void Layer::check() const {
  if (in_c % groups != 0 || out_c % groups != 0)
    fail("{} groups do not divide {} input and {} output channels", groups, in_c, out_c);
  if (out_h() < 1 || out_w() < 1) {
    fail("a kernel of {} with dilation {} and padding {} leaves no output of a {}×{} input", kernel, dilation, padding,
         in_h, in_w);
  }
  if (!has_weights() && op != Op::concat && in_c != out_c) {
    fail("{} cannot change the channels from {} to {}", op_names[static_cast<int>(op)], in_c, out_c);
  }
}

Layer Layer::deployed() const {
  Layer result = *this;
  result.bias = has_weights() && (bias || batch_norm);
  result.batch_norm = false;
  for (const int usual : {same, 0}) {
    Layer other = result;
    other.padding = usual;
    if (other.out_h() == out_h() && other.out_w() == out_w()) result = other;
  }
  return result;
}

Costs& Costs::operator+=(const Layer& layer) {
  macs += layer.macs();
  parameters += layer.parameters();
  if (layer.has_weights() || layer.has_window() || layer.op == Op::global_pool)
    traffic += layer.inputs() + layer.outputs() + layer.weights();
  if (layer.depthwise()) depthwise_macs += layer.macs();
  return *this;
}

}  // namespace archcast::graph
