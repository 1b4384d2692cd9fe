#pragma once

#include "nn/torch.hpp"

/// Operators that use archcast's own kernels on a CPU that can run them, and LibTorch's elsewhere and while tracing.
namespace archcast {

/// x [..., in], weight [out, in], bias [out]
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
inline Tensor linear(const Tensor& x, const torch::nn::Linear& layer) { return linear(x, layer->weight, layer->bias); }

/// qkv [sets, items, 3 * width] -> [sets, items, width]. `bias`, if defined, broadcasts to [sets, heads, items, items]
/// and gets no gradient.
Tensor self_attention(const Tensor& qkv, const Tensor& bias, std::int64_t heads);

}  // namespace archcast
