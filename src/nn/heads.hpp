#pragma once

#include <memory>

#include "nn/lane_kernels.hpp"
#include "nn/torch.hpp"
#include "nn/warp.hpp"

namespace archcast {

/// A mean and a deviation for each row, on a label's warped scale.
struct Belief {
  Tensor mean;
  Tensor deviation;
};

/// The ends of the 90% interval, in deviations from the mean.
struct Spread {
  static constexpr double normal = 1.6448536269514722;
  double low = -normal;
  double high = normal;
};

/// Turns features into one label in one context, with a 90% interval. Heads compute in float64.
class Head : public torch::nn::Module {
 public:
  /// features [batch, columns] -> [batch, 3]: the prediction and the interval's ends, in the label's unit
  Tensor forward(const Tensor& features) const { return express(believe(features)); }
  Tensor express(const Belief& belief) const;
  virtual Belief believe(const Tensor& features) const = 0;

 protected:
  Head(const Warp& warp, Spread spread);

 private:
  bool logarithm_;
  Tensor spread_;
  Tensor scaling_;  ///< The inverse warp's offset and first slope, logarithm_, and the label's limits.
  Tensor knots_;    ///< Where the inverse warp bends,
  Tensor bends_;    ///< and by how much its slope changes there.
};

using HeadPtr = std::shared_ptr<Head>;

/// One column, rescaled, with an interval of one width everywhere.
class PlainHead final : public Head {
 public:
  struct Line {
    std::int64_t column;
    double slope, intercept, deviation;
  };
  PlainHead(const Warp& warp, Spread spread, Line line);
  Belief believe(const Tensor& features) const override;

 private:
  Line line_;
};

/// The Matérn 3/2 kernel between the rows of a and b, which are already divided by their length scales.
Tensor matern(const Tensor& a, const Tensor& b);

/// Basis functions in which a Gaussian process with a linear plus a Matérn kernel is a linear model whose weights have
/// a standard normal prior. The Matérn part is spanned by inducing points.
struct Basis {
  Tensor columns;       ///< [inputs]. Those that the Matérn kernel takes come first.
  Tensor centre;        ///< [inputs]
  Tensor linear_scale;  ///< [inputs]
  Tensor kernel_scale;  ///< [Matérn inputs]
  Tensor inducing;      ///< [points, Matérn inputs], scaled
  Tensor whiten;        ///< [points, points]
  double variance = 0;  ///< Of the Matérn part.

  /// Sets `inducing` and `whiten`.
  void set_inducing(const Tensor& points);
  /// The functions [batch, inputs + points + 1], and the variance [batch] that the inducing points leave out. That
  /// grows with the distance from them, so intervals widen away from the data.
  std::pair<Tensor, Tensor> expand(const Tensor& features) const;
};

/// The weights' mean [functions], and a factor F [functions, functions] of their covariance F F'.
struct Posterior {
  Tensor mean;
  Tensor factor;
  double noise = 0;  ///< The variance of a measurement.

  Belief believe(const Tensor& functions, const Tensor& left_out) const;
};

class BayesianHead final : public Head {
 public:
  BayesianHead(const Warp& warp, Spread spread, Basis basis, Posterior posterior);
  Belief believe(const Tensor& features) const override;

  /// What the fused kernel needs of an exported head, or nothing if that is of another kind.
  static std::optional<lanes::Process> unpack(const torch::jit::Module& exported);

 private:
  Basis basis_;
  Posterior posterior_;
  std::vector<Tensor> factor_;  ///< In blocks of columns, each without the rows of zeros at its foot.
};

}  // namespace archcast
