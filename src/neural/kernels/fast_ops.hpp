#pragma once

#include "model/network_options.hpp"
#include "neural/kernels/lane_kernels.hpp"
#include "neural/torch.hpp"

/// Operators that use archcast's own kernels for float32 on the CPU, and LibTorch's elsewhere and while tracing.
namespace archcast::neural {

/// x [..., in], weight [out, in], bias [out]
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias);
inline Tensor linear(const Tensor& x, const torch::nn::Linear& layer) { return linear(x, layer->weight, layer->bias); }

/// linear(table.index_select(0, rows), weight, bias), without a copy of all those rows. `rows` is int64.
Tensor linear_of_rows(const Tensor& table, const Tensor& rows, const Tensor& weight, const Tensor& bias);

/// x [rows, in], matrix [in, out]
Tensor times(const Tensor& x, const Tensor& matrix);

/// A whole transformer with no dropout in one kernel, or nothing if its sizes or device do not suit that. `parameters`
/// are in the order of lanes::Encoder.
Tensor fused_transformer(const Tensor& x, const Tensor& bias, const model::TransformerOptions& options,
                         const std::vector<Tensor>& parameters);

/// On the CPU each thread takes whole batches, which shares out the many small operators too.
void for_each_batch(std::size_t count, torch::Device device, const std::function<void(std::size_t)>& work);

/// Over a last dimension that is too short to fill vector registers. With that in front, the others fill them.
inline Tensor short_log_softmax(const Tensor& x) { return x.movedim(-1, 0).log_softmax(0).movedim(0, -1); }

/// Of x [batch, channels, height, width], padded by kernel / 2. `bias` may be undefined. A supernet meets so many
/// shapes that oneDNN keeps compiling, and on maps smaller than the kernel it falls back to slow code.
Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, std::int64_t stride);

}  // namespace archcast::neural
