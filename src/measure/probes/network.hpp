#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include "core/random.hpp"
#include "core/text.hpp"
#include "graph/tensor.hpp"

namespace archcast::measure {

/// How a probe computes its products.
enum class ProbePrecision : std::uint8_t {
  full,
  half,
  dynamic_int8,  ///< Weights are int8, and activations are quantised in each run.
  static_int8,   ///< In the QDQ form.
  int4           ///< Only the weights, as MatMulNBits has them.
};
inline constexpr std::array<std::string_view, 5> probe_precision_names{"float32", "float16", "dynamic int8",
                                                                       "static int8", "int4"};

/// Writes a network in ONNX's textual syntax, in the patterns that exporters and quantisers write. Its weights are
/// absent. Each method returns the name of its result.
class ProbeNetwork {
 public:
  ProbeNetwork(ProbePrecision precision, std::uint64_t seed) : precision(precision), rng(seed) {}

  /// Of reals, unless a `type` is given.
  std::string input(const graph::Shape& shape, std::string_view type = "");
  std::string weights(const graph::Shape& shape, std::string_view type = "");
  std::string integers(const graph::Shape& values);
  std::string scalar(double value);
  /// `op` may have attributes, as in "Softmax<axis=-1>".
  std::string node(const std::string& op, const Strings& inputs) { return nodes(op, inputs, 1).front(); }
  Strings nodes(const std::string& op, const Strings& inputs, int results);
  void output(const std::string& x);
  std::string text() const;

  std::string reshape(const std::string& x, const graph::Shape& shape) { return node("Reshape", {x, integers(shape)}); }
  std::string transpose(const std::string& x, const graph::Shape& order);
  std::string slice(const std::string& x, std::int64_t axis, std::int64_t start, std::int64_t end);

  /// `op` is a Conv with its attributes. `shape` is that of its weights.
  std::string convolve(const std::string& op, const std::string& x, const graph::Shape& shape, bool bias);
  /// Multiplies the last axis by a matrix.
  std::string linear(const std::string& x, std::int64_t from, std::int64_t to, bool bias);
  /// In the QDQ form, this quantises a result and dequantises it again. Otherwise it does nothing.
  std::string requantised(const std::string& x);

  enum class Activation : std::uint8_t {
    relu,
    relu6,
    leaky_relu,
    swish,
    hard_swish,
    gelu,
    tanh_gelu,
    quick_gelu,
    mish
  };
  std::string activate(const std::string& x, Activation activation);
  enum class Norm : std::uint8_t { layer, written_out, root_mean_square };
  /// Over the last axis.
  std::string normalise(const std::string& x, std::int64_t width, Norm norm);

  bool chance(double share) { return rng.uniform() < share; }
  /// Evenly on a log scale.
  std::int64_t size_between(double least, double most);
  /// Near `size`. Most networks keep their widths to multiples of some number, and some to none.
  std::int64_t aligned(double size) const {
    return std::max<std::int64_t>(1, std::llround(size / static_cast<double>(alignment))) * alignment;
  }
  template <typename Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[rng.below(items.size())];
  }

  const ProbePrecision precision;
  Rng rng;
  const std::int64_t alignment = one_of({1, 2, 4, 8, 8, 8, 16, 16, 32, 32, 32, 64});

 private:
  std::string declare(Strings& list, std::string_view type, const graph::Shape& shape, std::string_view value);
  std::string constant(std::string_view type, double value);
  std::string_view real_type() const { return precision == ProbePrecision::half ? "float16" : "float"; }
  /// `product` takes integers, and the result is real again.
  std::string dynamic_product(const std::string& product, const std::string& x, const graph::Shape& shape);
  std::string dequantised_weights(const graph::Shape& shape);

  Strings inputs_, outputs_, initializers_, nodes_;
  std::map<std::string, Strings> quantised_;  ///< Products that read one tensor quantise it once.
  int names_ = 0;
  int opset_ = 14;  ///< It is as low as the operators allow, for the sake of older runtimes.
};

}  // namespace archcast::measure
