#include "space/layer.hpp"

namespace archcast {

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

}  // namespace archcast
