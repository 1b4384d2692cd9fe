#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "measure/op_cases.hpp"

namespace archcast::measure {
namespace {

using Index = std::int64_t;

/// A place in [batch, channels, height, width]. An array of two dimensions has a height and width of 1.
struct At {
  Index n, c, y = 0, x = 0;
};

Index side(const io::Array& array, std::size_t axis) { return axis < array.shape.size() ? array.shape[axis] : 1; }

double get(const io::Array& array, At at) {
  return array.values[(((((at.n * side(array, 1)) + at.c) * side(array, 2)) + at.y) * side(array, 3)) + at.x];
}

bool inside(const io::Array& array, Index y, Index x) {
  return y >= 0 && y < side(array, 2) && x >= 0 && x < side(array, 3);
}

io::Array build(std::vector<Index> shape, const std::function<double(At)>& value) {
  io::Array out{std::move(shape)};
  for (Index n = 0; n < side(out, 0); ++n) {
    for (Index c = 0; c < side(out, 1); ++c) {
      for (Index pixel = 0; pixel < side(out, 2) * side(out, 3); ++pixel)
        out.values.push_back(value({n, c, pixel / side(out, 3), pixel % side(out, 3)}));
    }
  }
  return out;
}

double sum_to(Index count, const std::function<double(Index)>& term) {
  double sum = 0;
  for (Index index = 0; index < count; ++index) sum += term(index);
  return sum;
}

double hard_sigmoid(double x) { return std::clamp(x + 3, 0.0, 6.0) / 6; }

class Reference {
 public:
  explicit Reference(const io::ArrayGroup& test)
      : test_(test), op_(test.attributes.at("op")), in_(test.arrays.at("input0")) {}

  io::Array output() const {
    if (op_ == "conv2d") return convolution();
    if (op_ == "conv_transpose2d") return transposed_convolution();
    if (op_.find("_pool") != std::string::npos) return pool();
    if (op_ == "concat") return concatenation();
    if (op_ == "linear") return linear(in_, "weight", "bias");
    if (op_ == "squeeze_excite") return squeeze_excite();
    if (op_ == "softmax") return softmax();
    return build(in_.shape, [&](At at) { return element(at, get(in_, at)); });
  }

 private:
  const io::Array& array(const std::string& name) const { return test_.arrays.at(name); }
  double bias(Index channel) const { return test_.arrays.contains("bias") ? array("bias").values[channel] : 0; }

  double element(At at, double x) const {
    if (op_ == "relu") return std::max(x, 0.0);
    if (op_ == "leaky_relu") return x > 0 ? x : 0.01 * x;
    if (op_ == "elu") return x > 0 ? x : std::expm1(x);
    if (op_ == "abs") return std::abs(x);
    if (op_ == "tanh") return std::tanh(x);
    if (op_ == "sqrt") return std::sqrt(x);
    if (op_ == "hswish") return x * hard_sigmoid(x);
    if (op_ == "add") return x + get(array("input1"), at);
    if (op_ == "batch_norm") {
      return (array("weight").values[at.c] * (x - array("mean").values[at.c]) /
              std::sqrt(array("variance").values[at.c] + 1e-5)) +
             bias(at.c);
    }
    const int size = parameter(test_, "size");  // lrn
    const double squares = sum_to(size, [&](Index step) {
      const Index channel = at.c - (size / 2) + step;
      return channel < 0 || channel >= side(in_, 1) ? 0 : std::pow(get(in_, {at.n, channel, at.y, at.x}), 2);
    });
    return x / std::pow(parameter(test_, "bias") + (1e-4 * squares / size), 0.75);
  }

  io::Array softmax() const {
    std::vector<Index> shape = in_.shape;
    shape[1] = 1;
    const io::Array sums = build(shape, [&](At at) {
      return sum_to(side(in_, 1), [&](Index c) { return std::exp(get(in_, {at.n, c, at.y, at.x})); });
    });
    return build(in_.shape, [&](At at) { return std::exp(get(in_, at)) / get(sums, {at.n, 0, at.y, at.x}); });
  }

  io::Array linear(const io::Array& x, const char* weight, const char* offset) const {
    const Index width = std::ssize(x.values) / side(x, 0);
    return build({side(x, 0), side(array(weight), 0)}, [&](At at) {
      return array(offset).values[at.c] + sum_to(width, [&](Index i) {
               return x.values[(at.n * width) + i] * array(weight).values[(at.c * width) + i];
             });
    });
  }

  io::Array concatenation() const {
    const int axis = parameter(test_, "axis");
    std::vector<Index> shape = in_.shape;
    shape[axis] *= parameter(test_, "inputs");
    return build(shape, [&](At at) {
      Index& along = axis == 0 ? at.n : at.c;
      const io::Array& source = array("input" + std::to_string(along / in_.shape[axis]));
      along %= in_.shape[axis];
      return get(source, at);
    });
  }

  /// Padding is not counted in a mean.
  io::Array pool() const {
    const int kernel = parameter(test_, "kernel", side(in_, 2));
    const Index out = ((side(in_, 2) + (2 * padding_) - kernel) / stride_) + 1;
    return build({side(in_, 0), side(in_, 1), out, out}, [&](At at) {
      std::vector<double> window;
      for (Index tap = 0; tap < kernel * kernel; ++tap) {
        const Index y = (at.y * stride_) - padding_ + (tap / kernel);
        const Index x = (at.x * stride_) - padding_ + (tap % kernel);
        if (inside(in_, y, x)) window.push_back(get(in_, {at.n, at.c, y, x}));
      }
      return op_.find("max") != std::string::npos ? std::ranges::max(window)
                                                  : std::reduce(window.begin(), window.end()) / window.size();
    });
  }

  io::Array convolution() const {
    const io::Array& weight = array("weight");
    const Index kernel = side(weight, 2);
    const int dilation = parameter(test_, "dilation", 1);
    const Index per_group = side(weight, 0) / parameter(test_, "groups", 1);
    const Index out = ((side(in_, 2) + (2 * padding_) - (dilation * (kernel - 1)) - 1) / stride_) + 1;
    return build({side(in_, 0), side(weight, 0), out, out}, [&](At at) {
      return bias(at.c) + sum_to(side(weight, 1) * kernel * kernel, [&](Index tap) {
               const At in_weight{at.c, tap / (kernel * kernel), tap / kernel % kernel, tap % kernel};
               const Index y = (at.y * stride_) - padding_ + (in_weight.y * dilation);
               const Index x = (at.x * stride_) - padding_ + (in_weight.x * dilation);
               return inside(in_, y, x) ? get(weight, in_weight) *
                                              get(in_, {at.n, (at.c / per_group * side(weight, 1)) + in_weight.c, y, x})
                                        : 0;
             });
    });
  }

  io::Array transposed_convolution() const {
    const io::Array& weight = array("weight");
    const Index kernel = side(weight, 2);
    const Index out = ((side(in_, 2) - 1) * stride_) - (2 * padding_) + kernel;
    return build({side(in_, 0), side(weight, 1), out, out}, [&](At at) {
      return bias(at.c) + sum_to(side(weight, 0) * kernel * kernel, [&](Index tap) {
               const At in_weight{tap / (kernel * kernel), at.c, tap / kernel % kernel, tap % kernel};
               const Index y = at.y + padding_ - in_weight.y;
               const Index x = at.x + padding_ - in_weight.x;
               const bool reached = y % stride_ == 0 && x % stride_ == 0 && inside(in_, y / stride_, x / stride_);
               return reached ? get(weight, in_weight) * get(in_, {at.n, in_weight.n, y / stride_, x / stride_}) : 0;
             });
    });
  }

  io::Array squeeze_excite() const {
    io::Array squeezed = linear(pool(), "weight", "bias");
    for (double& value : squeezed.values) value = std::max(value, 0.0);
    const io::Array gate = linear(squeezed, "weight2", "bias2");
    return build(in_.shape, [&](At at) { return get(in_, at) * hard_sigmoid(get(gate, {at.n, at.c})); });
  }

  const io::ArrayGroup& test_;
  const std::string& op_;
  const io::Array& in_;
  int stride_ = parameter(test_, "stride", 1);
  int padding_ = parameter(test_, "padding");
};

}  // namespace

io::Array reference_output(const io::ArrayGroup& test) { return Reference(test).output(); }

}  // namespace archcast::measure
