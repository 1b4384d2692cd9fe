#include "neural/kernels/fast_ops.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <cstring>

#include "neural/kernels/cpu_kernels.hpp"
#include "neural/kernels/work_sharing.hpp"
#include "neural/precision.hpp"

namespace archcast::neural {
namespace {

using std::int64_t;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Whether archcast's kernels can take `x`.
bool is_plain(const Tensor& x) {
  return x.is_cpu() && x.scalar_type() == torch::kFloat32 && x.numel() > 0 && !torch::jit::tracer::isTracing() &&
         !HalfPrecision::active(x.device());
}

const float* in(const Tensor& tensor) { return tensor.defined() ? tensor.const_data_ptr<float>() : nullptr; }

/// Cuts `count` units of work into chunks of about equal size, whatever the number of threads.
struct Chunks {
  int64_t units, count;

  /// Each chunk gets at least `least` units, if there are that many.
  Chunks(int64_t units, int64_t least, int64_t most_chunks = 1024)
      : units(units), count(std::clamp<int64_t>(units / least, 1, most_chunks)) {}

  int64_t start(int64_t chunk) const { return units * chunk / count; }
};

/// Calls `work` with the first unit and the end of each chunk.
void for_each_chunk(Chunks chunks, const std::function<void(int64_t, int64_t)>& work) {
  share_chunks(chunks.count, [&](int64_t chunk) { work(chunks.start(chunk), chunks.start(chunk + 1)); });
}

/// The sum over `units` of work that each add to `size` floats. `work` gets the first unit and the end of a chunk, and
/// zeros of its own to add to. Those are then added up in a fixed order, so the threads leave no trace in the result.
Tensor sum_over_chunks(int64_t units, int64_t least, int64_t size,
                       const std::function<void(int64_t, int64_t, float*)>& work) {
  constexpr int64_t most_sums = 16;  // each one costs a pass over its memory
  const Chunks chunks(units, least, most_sums);
  Tensor total = torch::empty({size}, torch::kFloat32);
  const Tensor others = torch::empty({chunks.count - 1, size}, torch::kFloat32);
  auto* const total_data = total.data_ptr<float>();
  auto* const others_data = others.data_ptr<float>();
  share_chunks(chunks.count, [&](int64_t turn) {
    const int64_t chunk = chunks.count - 1 - turn;  // what a forward pass did last is likeliest to be in the cache
    float* sum = chunk == 0 ? total_data : others_data + ((chunk - 1) * size);
    std::memset(sum, 0, size * sizeof(float));
    work(chunks.start(chunk), chunks.start(chunk + 1), sum);
  });
  for_each_chunk({size, 4096}, [&](int64_t first, int64_t end) {
    for (int64_t other = 0; other + 1 < chunks.count; ++other)
      kernels::add(end - first, others_data + (other * size) + first, total_data + first);
  });
  return total;
}

/// The fewest rows that are worth a thread's while in a product with `matrix`.
int64_t least_rows(const Tensor& matrix) { return std::max<int64_t>(48, (1 << 18) / matrix.numel()); }

/// The rows of a linear layer's input: those of `x` [..., width], or those of them that `picks` lists.
class InputRows {
 public:
  InputRows(const Tensor& x, const Tensor& picks)
      : data_(in(x)),
        width_(x.size(-1)),
        picks_(picks.defined() ? picks.const_data_ptr<int64_t>() : nullptr),
        count_(picks.defined() ? picks.numel() : x.numel() / width_) {}

  int64_t count() const { return count_; }

  /// Calls `work` with the first row, the number of rows and the values of blocks that fit the cache.
  template <typename Work>
  void for_each_block(int64_t first, int64_t end, const Work& work) const {
    constexpr int64_t block = 96;
    for (; first < end; first += block) {
      const int64_t rows = std::min(block, end - first);
      work(first, rows, picks_ == nullptr ? kernels::Strided{data_ + (first * width_), width_} : gather(first, rows));
    }
  }

 private:
  /// The result lasts until this thread's next call.
  kernels::Strided gather(int64_t first, int64_t rows) const {
    constexpr int64_t cache_line = 16;  // floats
    // Rows that start a power of two apart would compete for a few sets of the cache.
    const int64_t stride = width_ + cache_line;
    thread_local std::vector<float> copy;
    if (std::ssize(copy) < rows * stride) copy.resize(rows * stride);
    for (int64_t row = 0; row < rows; ++row) {
      // The processor cannot guess which row comes next, and a large table is not in the cache.
      const float* next = data_ + (picks_[std::min(first + row + 1, count_ - 1)] * width_);
      for (int64_t at = 0; at < width_; at += cache_line) __builtin_prefetch(next + at);
      std::copy_n(data_ + (picks_[first + row] * width_), width_, &copy[row * stride]);
    }
    return {copy.data(), stride};
  }

  const float* data_;
  int64_t width_;
  const int64_t* picks_;
  int64_t count_;
};

/// x [..., inner], matrix [inner, columns], bias [columns] -> [..., columns]. `bias` and `picks` may be undefined.
Tensor product(const Tensor& x, const Tensor& matrix, const Tensor& bias = {}, const Tensor& picks = {}) {
  const int64_t inner = matrix.size(0);
  const int64_t columns = matrix.size(1);
  const InputRows input(x, picks);
  auto shape = picks.defined() ? std::vector{input.count(), inner} : x.sizes().vec();
  shape.back() = columns;
  Tensor out = x.new_empty(shape);
  for_each_chunk({input.count(), least_rows(matrix)}, [&](int64_t first, int64_t end) {
    input.for_each_block(first, end, [&](int64_t row, int64_t rows, kernels::Strided values) {
      kernels::multiply({rows, inner, columns}, values, {in(matrix), columns}, {in(bias), 0},
                        out.data_ptr<float>() + (row * columns), columns);
    });
  });
  return out;
}

/// A contiguous copy of a contiguous matrix's transpose.
Tensor transpose(const Tensor& matrix) {
  const int64_t rows = matrix.size(0);
  const int64_t columns = matrix.size(1);
  Tensor result = matrix.new_empty({columns, rows});
  kernels::transpose(rows, columns, {in(matrix), columns}, result.data_ptr<float>(), rows);
  return result;
}

/// With `picks`, the layer takes only those rows of x, and x gets no gradient.
struct LinearFunction : torch::autograd::Function<LinearFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const std::optional<Tensor>& picks) {
    context->save_for_backward({x, weight, picks.value_or(Tensor())});
    return product(x, transpose(weight), bias, picks.value_or(Tensor()));
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const InputRows input(saved[0], saved[2]);
    const Tensor& weight = saved[1];
    const Tensor gradient = gradients.front().contiguous();
    const Tensor x_gradient = context->needs_input_grad(0) ? product(gradient, weight) : Tensor();
    if (!context->needs_input_grad(1) && !context->needs_input_grad(2))
      return {x_gradient, Tensor(), Tensor(), Tensor()};

    const int64_t outputs = weight.size(0);
    const int64_t inputs = weight.size(1);
    // The sums are of the weight's transpose, [inputs, outputs], if that has the shorter rows: they need no packing.
    const bool transposed = inputs > outputs && outputs % 16 == 0;
    const auto add_rows = [&](int64_t first, int64_t end, float* weight_sum) {
      constexpr float one = 1;
      float* bias_sum = weight_sum + (outputs * inputs);
      input.for_each_block(first, end, [&](int64_t row, int64_t rows, kernels::Strided values) {
        const kernels::Strided part{in(gradient) + (row * outputs), outputs};
        if (transposed) {
          kernels::multiply({inputs, rows, outputs}, values.transposed(), part, {weight_sum, outputs}, weight_sum,
                            outputs);
        } else {
          kernels::multiply({outputs, rows, inputs}, part.transposed(), values, {weight_sum, inputs}, weight_sum,
                            inputs);
        }
        kernels::multiply({1, rows, outputs}, {&one, 0, 0}, part, {bias_sum, 0}, bias_sum, 0);
      });
    };
    const Tensor sums = sum_over_chunks(input.count(), least_rows(weight), outputs * (inputs + 1), add_rows);
    const Tensor weight_gradient = transposed ? transpose(sums.as_strided({inputs, outputs}, {outputs, 1}))
                                              : sums.as_strided({outputs, inputs}, {inputs, 1});
    return {x_gradient, weight_gradient, sums.slice(0, outputs * inputs), Tensor()};
  }
};

/// x [images, height, width, channels], weight [kernel, kernel, channels]
struct DepthwiseFunction : torch::autograd::Function<DepthwiseFunction> {
  /// The floats in one image of `x`.
  static int64_t image_size(const Tensor& x) { return x.numel() / x.size(0); }

  /// The layer over images `first` up to `end`.
  static kernels::Depthwise layer_of(const Tensor& x, const Tensor& weight, int64_t stride, int64_t first,
                                     int64_t end) {
    return {end - first, x.size(1), x.size(2), x.size(3), weight.size(0), stride, in(x) + (first * image_size(x)),
            in(weight)};
  }

  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias,
                        int64_t stride) {
    context->save_for_backward({x, weight});
    context->saved_data["stride"] = stride;
    Tensor out =
        x.new_empty({x.size(0), (x.size(1) + stride - 1) / stride, (x.size(2) + stride - 1) / stride, x.size(3)});
    for_each_chunk({x.size(0), 1}, [&](int64_t first, int64_t end) {
      kernels::depthwise_forward(layer_of(x, weight, stride, first, end), in(bias),
                                 out.data_ptr<float>() + (first * image_size(out)));
    });
    return out;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& x = saved[0];
    const Tensor& weight = saved[1];
    const int64_t stride = context->saved_data["stride"].toInt();
    const Tensor gradient = gradients.front().contiguous();
    const Tensor x_gradient = torch::empty_like(x);
    const Tensor weight_gradient =
        sum_over_chunks(x.size(0), 4, weight.numel(), [&](int64_t first, int64_t end, float* sum) {
          float* own = x_gradient.data_ptr<float>() + (first * image_size(x));
          std::memset(own, 0, (end - first) * image_size(x) * sizeof(float));
          kernels::depthwise_backward(layer_of(x, weight, stride, first, end),
                                      in(gradient) + (first * image_size(gradient)), own, sum);
        });
    return {x_gradient, weight_gradient.view_as(weight),
            context->needs_input_grad(2) ? gradient.sum({0, 1, 2}) : Tensor(), Tensor()};
  }
};

struct TransformerFunction : torch::autograd::Function<TransformerFunction> {
  /// The places of the inputs. A bias that is not used is empty.
  enum Input : std::uint8_t { items, pair_bias, set_bias, first_parameter };

  /// The kernel's view of the inputs.
  struct Call {
    lanes::AttentionPairs pairs;
    std::vector<const float*> parameters;
    lanes::Encoder encoder;
    int64_t tiles;

    static const float* unless_empty(const Tensor& bias) { return bias.numel() > 0 ? in(bias) : nullptr; }

    Call(at::TensorList inputs, int64_t heads, int64_t feedforward)
        : pairs(heads, inputs[items].size(1), unless_empty(inputs[pair_bias])) {
      for (const Tensor& parameter : inputs.slice(first_parameter)) parameters.push_back(in(parameter));
      const Tensor& x = inputs[items];
      encoder = {.sets = x.size(0),
                 .items = x.size(1),
                 .width = x.size(2),
                 .heads = heads,
                 .feedforward = feedforward,
                 .layers = std::ssize(parameters) / lanes::Encoder::block_parameters,
                 .pairs = &pairs,
                 .set_bias = unless_empty(inputs[set_bias]),
                 .set_bias_rows = inputs[set_bias].numel() > 0 ? inputs[set_bias].size(2) : 1,
                 .parameters = parameters.data()};
      tiles = (x.size(0) + lanes::tile_size() - 1) / lanes::tile_size();
    }
  };

  static Tensor forward(AutogradContext* context, at::TensorList inputs, int64_t heads, int64_t feedforward,
                        bool keep) {
    const Call call(inputs, heads, feedforward);
    Tensor out = torch::empty_like(inputs[items]);
    const Tensor kept = out.new_empty({keep ? call.tiles * call.encoder.kept_size() : 0});
    for_each_chunk({call.tiles, 1}, [&](int64_t first, int64_t end) {
      lanes::encode(call.encoder, first, end, in(inputs[items]), out.data_ptr<float>(),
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
    const Tensor& kept = saved.back();
    const at::TensorList inputs = at::TensorList(saved).slice(0, saved.size() - 1);
    const Call call(inputs, context->saved_data["heads"].toInt(), context->saved_data["feedforward"].toInt());
    const Tensor gradient = gradients.front().contiguous();
    variable_list result(inputs.size() + 3);  // the three arguments that are not tensors get no gradient
    result[items] = torch::empty_like(gradient);
    const auto run = [&](int64_t first, int64_t end, float* const* parameter_gradients) {
      lanes::encode_backward(call.encoder, first, end, in(kept), in(gradient), result[items].data_ptr<float>(),
                             parameter_gradients);
    };
    if (!context->needs_input_grad(first_parameter)) {
      for_each_chunk({call.tiles, 1}, [&](int64_t first, int64_t end) { run(first, end, nullptr); });
      return result;
    }

    std::vector<int64_t> offsets{0};  // of each parameter's gradient in one vector, and then that vector's size
    for (const Tensor& parameter : inputs.slice(first_parameter)) offsets.push_back(offsets.back() + parameter.numel());
    const Tensor sums = sum_over_chunks(call.tiles, 1, offsets.back(), [&](int64_t first, int64_t end, float* sum) {
      std::vector<float*> places;
      for (const int64_t offset : offsets) places.push_back(sum + offset);
      run(first, end, places.data());
    });
    for (std::size_t at = first_parameter; at < inputs.size(); ++at)
      result[at] = sums.as_strided(inputs[at].sizes(), inputs[at].strides(), offsets[at - first_parameter]);
    return result;
  }
};

}  // namespace

Tensor fused_transformer(const Tensor& x, const Tensor& bias, const model::TransformerOptions& options,
                         const std::vector<Tensor>& parameters) {
  constexpr int64_t fits_cache = 1 << 14;  // vectors of activations in one block
  if (!is_plain(x) ||
      x.size(1) * ((4 * options.width) + options.feedforward + (options.heads * x.size(1))) > fits_cache)
    return {};
  variable_list inputs{x.contiguous(), x.new_empty({0}), x.new_empty({0})};
  if (bias.defined() && (bias.size(0) > 1 || bias.size(1) * bias.size(2) == 1)) {
    const int64_t items = x.size(1);
    const Tensor rows = bias.size(1) * bias.size(2) == 1 ? bias.expand({x.size(0), 1, 1, items})
                                                         : bias.expand({-1, options.heads, items, items});
    inputs[TransformerFunction::set_bias] = rows.flatten(1, 2).transpose(1, 2).contiguous();
  } else if (bias.defined()) {
    inputs[TransformerFunction::pair_bias] = bias.expand({1, options.heads, x.size(1), x.size(1)}).contiguous();
  }
  inputs.insert(inputs.end(), parameters.begin(), parameters.end());
  const bool keep = torch::GradMode::is_enabled() && (x.requires_grad() || parameters.front().requires_grad());
  return TransformerFunction::apply(at::TensorList(inputs), int64_t{options.heads}, int64_t{options.feedforward}, keep);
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
  return is_plain(x) && !tracked ? product(x.contiguous(), matrix.contiguous()) : x.matmul(matrix);
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t stride) {
  const int64_t kernel = weight.size(2);
  const int64_t groups = x.size(1) / weight.size(1);
  const bool pointwise = kernel == 1 && stride == 1 && groups == 1;
  const bool depthwise =
      groups == x.size(1) && groups == weight.size(0) && kernel % 2 == 1 && kernel <= kernels::widest_kernel;
  if (!is_plain(x) || !(pointwise || depthwise))
    return torch::conv2d(x, weight, bias, stride, torch::IntArrayRef{kernel / 2}, 1, groups);
  const Tensor pixels = x.permute({0, 2, 3, 1}).contiguous();
  const Tensor shift = bias.defined() ? bias.contiguous() : x.new_zeros({weight.size(0)});
  const Tensor y =
      pointwise ? linear(pixels, weight.flatten(1), shift)
                : DepthwiseFunction::apply(pixels, weight.squeeze(1).permute({1, 2, 0}).contiguous(), shift, stride);
  return y.permute({0, 3, 1, 2});
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  if (!is_plain(x)) return torch::linear(x, weight, bias);
  return LinearFunction::apply(x.contiguous(), weight.contiguous(), bias.contiguous(), std::optional<Tensor>());
}

Tensor linear_of_rows(const Tensor& table, const Tensor& rows, const Tensor& weight, const Tensor& bias) {
  if (!is_plain(table) || table.requires_grad() || rows.numel() == 0)
    return linear(table.index_select(0, rows), weight, bias);
  TORCH_CHECK_INDEX(rows.min().item<int64_t>() >= 0 && rows.max().item<int64_t>() < table.size(0),
                    "a row is outside the table");
  return LinearFunction::apply(table.contiguous(), weight.contiguous(), bias.contiguous(),
                               std::optional(rows.contiguous()));
}

}  // namespace archcast::neural
