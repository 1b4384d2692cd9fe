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

/// Over the last dimension, for when that is shorter than a vector register.
inline Tensor short_log_softmax(const Tensor& x) { return x.log_softmax(-1); }

/// Of x [batch, channels, height, width], padded by kernel / 2. `bias` may be undefined. A supernet meets so many shapes
/// that oneDNN keeps compiling, and on maps smaller than the kernel it falls back to slow code.
Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, std::int64_t stride);

}  // namespace archcast
