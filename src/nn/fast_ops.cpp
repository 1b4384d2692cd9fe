#include "nn/fast_ops.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "nn/cpu_kernels.hpp"
#include "nn/precision.hpp"

namespace archcast {
namespace {

using std::int64_t;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

bool is_plain(const Tensor& x) {
  return x.is_cpu() && x.scalar_type() == torch::kFloat32 && x.numel() > 0 && !torch::jit::tracer::isTracing() &&
         !HalfPrecision::active(x.device());
}

bool use_kernels(const Tensor& x) {
  static const bool available = kernels::available();
  return available && is_plain(x);
}

const float* in(const Tensor& tensor) { return tensor.defined() ? tensor.const_data_ptr<float>() : nullptr; }

/// start + a b, with the rows shared among the threads.
Tensor product(const Tensor& a, const Tensor& b, const Tensor& start) {
  const int64_t inner = b.size(0);
  const int64_t columns = b.size(1);
  auto shape = a.sizes().vec();
  shape.back() = columns;
  Tensor out = a.new_empty(shape);
  at::parallel_for(0, a.numel() / inner, 1 + (1 << 19) / b.numel(), [&](int64_t first, int64_t end) {
    kernels::multiply({end - first, inner, columns}, {in(a) + (first * inner), inner}, {in(b), columns}, {in(start), 0},
                      out.data_ptr<float>() + (first * columns), columns);
  });
  return out;
}

struct LinearFunction : torch::autograd::Function<LinearFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias) {
    context->save_for_backward({x, weight});
    return product(x, weight.t().contiguous(), bias);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor gradient = gradients.front().contiguous();
    if (!context->needs_input_grad(1) && !context->needs_input_grad(2))
      return {product(gradient, saved[1], {}), Tensor(), Tensor()};
    const int64_t outputs = saved[1].size(0);
    const int64_t inputs = saved[1].size(1);
    // Each thread sums its rows in blocks that stay in the cache. The last row of its sum is for the bias.
    const Tensor sums = gradient.new_zeros({at::get_num_threads(), outputs * (inputs + 1)});
    at::parallel_for(0, gradient.numel() / outputs, 1 + (1 << 19) / saved[1].numel(), [&](int64_t first, int64_t end) {
      constexpr int64_t block = 64;
      constexpr float one = 1;
      float* weight = sums.data_ptr<float>() + (at::get_thread_num() * sums.size(1));
      float* bias = weight + (outputs * inputs);
      for (; first < end; first += block) {
        const int64_t rows = std::min(block, end - first);
        const float* part = in(gradient) + (first * outputs);
        for (int64_t column = 0; column < inputs; column += block) {
          kernels::multiply({outputs, rows, std::min(block, inputs - column)}, {part, 1, outputs},
                            {in(saved[0]) + (first * inputs) + column, inputs}, {weight + column, inputs},
                            weight + column, inputs);
        }
        kernels::multiply({1, rows, outputs}, {&one, 0, 0}, {part, outputs}, {bias, 0}, bias, 0);
      }
    });
    const auto sum = sums.sum(0).split_with_sizes({outputs * inputs, outputs});
    return {context->needs_input_grad(0) ? product(gradient, saved[1], {}) : Tensor(), sum[0].view({outputs, inputs}),
            sum[1]};
  }
};

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
  /// Calls `work` with each head of each set, the offset of its output, and its number.
  template <typename Work>
  static void for_each_head(const Tensor& qkv, int64_t heads, const Work& work) {
    const int64_t items = qkv.size(1);
    const int64_t width = qkv.size(2) / 3;
    at::parallel_for(0, qkv.size(0) * heads, 32, [&](int64_t first, int64_t end) {
      for (int64_t at = first; at < end; ++at) {
        const int64_t set = at / heads * items * width;
        const int64_t column = at % heads * width / heads;
        work(kernels::Head{items, width, width / heads, in(qkv) + (3 * set) + column}, set + column, at);
      }
    });
  }

  static Tensor forward(AutogradContext* context, const Tensor& qkv, const std::optional<Tensor>& mask, int64_t heads) {
    const int64_t items = qkv.size(1);
    const Tensor weights = qkv.new_empty({qkv.size(0), heads, items, items});
    const Tensor bias = mask ? mask->contiguous().expand_as(weights) : Tensor();
    Tensor out = qkv.new_empty({qkv.size(0), items, qkv.size(2) / 3});
    for_each_head(qkv, heads, [&](kernels::Head head, int64_t offset, int64_t at) {
      const kernels::Strided rows =
          mask ? kernels::Strided{in(bias) + (at / heads * bias.stride(0)) + (at % heads * bias.stride(1)),
                                  bias.stride(2)}
               : kernels::Strided{};
      kernels::attend(head, rows, weights.data_ptr<float>() + (at * items * items), out.data_ptr<float>() + offset);
    });
    context->save_for_backward({qkv, weights});
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor gradient = gradients.front().contiguous();
    const Tensor result = torch::empty_like(saved[0]);
    for_each_head(saved[0], saved[1].size(1), [&](kernels::Head head, int64_t offset, int64_t at) {
      kernels::attend_backward(head, in(saved[1]) + (at * head.items * head.items), in(gradient) + offset,
                               result.data_ptr<float>() + (head.qkv - in(saved[0])));
    });
    return {result, Tensor(), Tensor()};
  }
};

/// x [images, height, width, channels], weight [kernel, kernel, channels]
struct DepthwiseFunction : torch::autograd::Function<DepthwiseFunction> {
  static kernels::Depthwise layer_of(const Tensor& x, const Tensor& weight, int64_t stride) {
    return {x.size(0), x.size(1), x.size(2), x.size(3), weight.size(0), stride, in(x), in(weight)};
  }

  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        int64_t stride) {
    context->save_for_backward({x, weight});
    context->saved_data["stride"] = stride;
    Tensor out =
        x.new_empty({x.size(0), (x.size(1) + stride - 1) / stride, (x.size(2) + stride - 1) / stride, x.size(3)});
    at::parallel_for(0, x.size(0), 1, [&](int64_t first, int64_t end) {
      kernels::Depthwise layer = layer_of(x, weight, stride);
      layer.images = end - first;
      layer.input += first * (x.numel() / x.size(0));
      kernels::depthwise_forward(layer, in(bias), out.data_ptr<float>() + (first * (out.numel() / out.size(0))));
    });
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const kernels::Depthwise layer = layer_of(saved[0], saved[1], context->saved_data["stride"].toInt());
    const Tensor gradient = gradients.front().contiguous();
    const variable_list result{torch::zeros_like(saved[0]), torch::zeros_like(saved[1]),
                               context->needs_input_grad(2) ? gradient.sum({0, 1, 2}) : Tensor(), Tensor()};
    constexpr int64_t line = 16;  // threads do not share a cache line
    at::parallel_for(0, (layer.channels + line - 1) / line, 1, [&](int64_t first, int64_t end) {
      kernels::depthwise_backward(layer, first * line, std::min(end * line, layer.channels), in(gradient),
                                  result[0].data_ptr<float>(), result[1].data_ptr<float>());
    });
    return result;
  }
};

/// The inputs are x, the pairs' bias, the keys' bias and the parameters. A bias that is not used is empty.
struct TransformerFunction : torch::autograd::Function<TransformerFunction> {
  static constexpr int first_parameter = 3;

  struct Call {
    std::vector<const float*> parameters;
    lanes::Encoder encoder;
    int64_t tiles;

    Call(at::TensorList inputs, int64_t heads, int64_t feedforward) {
      for (const Tensor& parameter : inputs.slice(first_parameter)) parameters.push_back(in(parameter));
      const auto bias = [](const Tensor& values) { return values.numel() > 0 ? in(values) : nullptr; };
      const Tensor& x = inputs[0];
      encoder = {x.size(0),       x.size(1),       x.size(2),
                 heads,           feedforward,     std::ssize(parameters) / lanes::Encoder::block_parameters,
                 bias(inputs[1]), bias(inputs[2]), parameters.data()};
      tiles = (x.size(0) + lanes::tile_size() - 1) / lanes::tile_size();
    }
  };

  static Tensor forward(AutogradContext* context, at::TensorList inputs, int64_t heads, int64_t feedforward,
                        bool keep) {
    const Call call(inputs, heads, feedforward);
    Tensor out = torch::empty_like(inputs[0]);
    const Tensor kept = out.new_empty({keep ? call.tiles * call.encoder.kept_size() : 0});
    at::parallel_for(0, call.tiles, 1, [&](int64_t first, int64_t end) {
      lanes::encode(call.encoder, first, end, in(inputs[0]), out.data_ptr<float>(),
                    keep ? kept.data_ptr<float>() : nullptr);
    });
    variable_list saved = inputs.vec();
    saved.push_back(kept);
    context->save_for_backward(saved);
    context->saved_data = {{"heads", heads}, {"feedforward", feedforward}};
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::TensorList inputs = at::TensorList(saved).slice(0, saved.size() - 1);
    const Call call(inputs, context->saved_data["heads"].toInt(), context->saved_data["feedforward"].toInt());
    const Tensor gradient = gradients.front().contiguous();
    const bool learning = context->needs_input_grad(first_parameter);
    std::vector<int64_t> sizes;
    for (const Tensor& parameter : inputs.slice(first_parameter)) sizes.push_back(parameter.numel());
    const Tensor sums = gradient.new_zeros({at::get_num_threads(), c10::sum_integers(sizes)});
    variable_list result{torch::empty_like(gradient), Tensor(), Tensor()};
    at::parallel_for(0, call.tiles, 1, [&](int64_t first, int64_t end) {
      std::vector<float*> own{sums.data_ptr<float>() + (at::get_thread_num() * sums.size(1))};
      for (const int64_t size : sizes) own.push_back(own.back() + size);
      lanes::encode_backward(call.encoder, first, end, in(saved.back()), in(gradient), result.front().data_ptr<float>(),
                             learning ? own.data() : nullptr);
    });
    for (const Tensor& sum : sums.sum(0).split_with_sizes(sizes)) result.push_back(sum.view_as(inputs[result.size()]));
    result.resize(result.size() + 3);
    return result;
  }
};

}  // namespace

Tensor fused_transformer(const Tensor& x, const Tensor& bias, const TransformerOptions& options,
                         const std::vector<Tensor>& parameters) {
  constexpr int64_t fits_cache = 1 << 14;  // vectors of activations in one block
  if (!is_plain(x) ||
      x.size(1) * ((4 * options.width) + options.feedforward + (options.heads * x.size(1))) > fits_cache)
    return {};
  variable_list inputs{x.contiguous(), x.new_empty({0}), x.new_empty({0})};
  if (bias.defined() && bias.size(1) * bias.size(2) == 1) {
    inputs[2] = bias.expand({x.size(0), 1, 1, x.size(1)}).contiguous();
  } else if (bias.defined()) {
    if (bias.size(0) > 1) return {};
    inputs[1] = bias.expand({1, options.heads, x.size(1), x.size(1)}).contiguous();
  }
  inputs.insert(inputs.end(), parameters.begin(), parameters.end());
  const bool keep = torch::GradMode::is_enabled() && (x.requires_grad() || parameters.front().requires_grad());
  return TransformerFunction::apply(at::TensorList(inputs), int64_t{options.heads}, int64_t{options.feedforward}, keep);
}

std::pair<Tensor, Tensor> fused_belief(const lanes::Process& process, const Tensor& features) {
  const Tensor rows = features.contiguous();
  const Tensor result = torch::empty({2, rows.size(0)}, torch::kFloat64);
  at::parallel_for(0, rows.size(0), 64, [&](int64_t first, int64_t end) {
    double* means = result.data_ptr<double>() + first;
    lanes::believe(process, in(rows) + (first * rows.size(1)), end - first, rows.size(1), means, means + rows.size(0));
  });
  return {result[0], result[1]};
}

void for_each_batch(std::size_t count, torch::Device device, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  at::parallel_for(0, device.is_cpu() && count > 1 ? at::get_num_threads() : 1, 1,
                   [&](int64_t /*first*/, int64_t /*end*/) {
                     for (std::size_t index = next++; index < count; index = next++) work(index);
                   });
}

Tensor times(const Tensor& x, const Tensor& matrix) {
  const bool tracked = torch::GradMode::is_enabled() && (x.requires_grad() || matrix.requires_grad());
  return use_kernels(x) && !tracked ? product(x.contiguous(), matrix.contiguous(), {}) : x.matmul(matrix);
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride) {
  const int64_t kernel = weight.size(2);
  const int64_t groups = x.size(1) / weight.size(1);
  const bool pointwise = kernel == 1 && stride == 1 && groups == 1;
  const bool depthwise =
      groups == x.size(1) && groups == weight.size(0) && kernel % 2 == 1 && kernel <= kernels::widest_kernel;
  if (!use_kernels(x) || !(pointwise || depthwise))
    return torch::conv2d(x, weight, bias, stride, torch::IntArrayRef{kernel / 2}, 1, groups);
  const Tensor pixels = x.permute({0, 2, 3, 1}).contiguous();
  const Tensor shift = bias.defined() ? bias.contiguous() : x.new_zeros({weight.size(0)});
  const Tensor y =
      pointwise ? linear(pixels, weight.flatten(1), shift)
                : DepthwiseFunction::apply(pixels, weight.squeeze(1).permute({1, 2, 0}).contiguous(), shift, stride);
  return y.permute({0, 3, 1, 2});
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return use_kernels(x) ? LinearFunction::apply(x.contiguous(), weight.contiguous(), bias.contiguous())
                        : torch::linear(x, weight, bias);
}

Tensor self_attention(const Tensor& qkv, const Tensor& bias, int64_t heads) {
  const auto mask = bias.defined() ? std::optional(bias) : std::nullopt;
  if (use_kernels(qkv) && qkv.size(1) <= kernels::most_items && qkv.size(2) <= 3 * heads * kernels::widest_head) {
    return AttentionFunction::apply(qkv.contiguous(), mask, heads);
  }
  const auto parts = qkv.unflatten(-1, {3 * heads, -1}).transpose(1, 2).chunk(3, 1);
  if (torch::jit::tracer::isTracing()) {  // PyTorch before 2.0 lacks the fused operator
    const Tensor scores = parts[0].matmul(parts[1].transpose(2, 3)) / std::sqrt(qkv.size(2) / (3.0 * heads));
    return (mask ? scores + bias : scores).softmax(3).matmul(parts[2]).transpose(1, 2).flatten(2);
  }
  return torch::scaled_dot_product_attention(parts[0], parts[1], parts[2], mask).transpose(1, 2).flatten(2);
}

}  // namespace archcast
