#pragma once

#include "nn/lane_kernels.hpp"
#include "nn/options.hpp"
#include "nn/torch.hpp"

/// Operators that use archcast's own kernels on a CPU that can run them, and LibTorch's elsewhere and while tracing.
namespace archcast {

/// x [..., in], weight [out, in], bias [out]
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
inline Tensor linear(const Tensor& x, const torch::nn::Linear& layer) { return linear(x, layer->weight, layer->bias); }

/// x [rows, in], matrix [in, out]
Tensor times(const Tensor& x, const Tensor& matrix);

/// qkv [sets, items, 3 * width] -> [sets, items, width]. `bias`, if defined, broadcasts to [sets, heads, items, items]
/// and gets no gradient.
Tensor self_attention(const Tensor& qkv, const Tensor& bias, std::int64_t heads);

/// A whole transformer with no dropout in one kernel, or nothing if its sizes or device do not suit that. `parameters`
/// are in the order of lanes::Encoder.
Tensor fused_transformer(const Tensor& x, const Tensor& bias, const TransformerOptions& options,
                         const std::vector<Tensor>& parameters);

/// A Bayesian head's means and deviations for features [rows, columns] on the CPU.
std::pair<Tensor, Tensor> fused_belief(const lanes::Process& process, const Tensor& features);

/// On the CPU each thread takes whole batches, which shares out the many small operators too.
void for_each_batch(std::size_t count, torch::Device device, const std::function<void(std::size_t)>& work);

/// Over a last dimension that is too short to fill vector registers. With that in front, the others fill them.
inline Tensor short_log_softmax(const Tensor& x) { return x.movedim(-1, 0).log_softmax(0).movedim(0, -1); }

/// Of x [batch, channels, height, width], padded by kernel / 2. `bias` may be undefined. A supernet meets so many
/// shapes that oneDNN keeps compiling, and on maps smaller than the kernel it falls back to slow code.
Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, std::int64_t stride);

}  // namespace archcast
