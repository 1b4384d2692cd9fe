#pragma once

// A Gaussian process with a linear plus a Matérn kernel, written as Bayesian linear regression:

#include <cstdint>
#include <vector>

#include "core/random.hpp"
#include "core/statistics.hpp"
#include "gp/matrix.hpp"
#include "gp/simd.hpp"

namespace archcast::gp {

//
//   y = φ(x) · w + r(x) + noise,   w ~ N(mean, F F')
//
// φ(x) holds the scaled inputs, the whitened Matérn kernel at the inducing points, and a 1. The prior of w is standard
// normal. r(x) is the part of the Matérn process that the inducing points cannot express. Its variance grows with the
// distance from them, so intervals widen away from the data.

/// Features [rows, columns] with their targets [rows].
struct Samples {
  FeatureMatrix features;
  Vector targets;

  Eigen::Index size() const { return targets.size(); }
  Samples select(const Indices& rows) const { return {features(rows, Eigen::placeholders::all), targets(rows)}; }
};

/// An independent normal distribution for each row.
struct Gaussian {
  Vector mean;
  Vector deviation;
  Vector residual_variance;  ///< That of r(x), which is part of the whole. Only GaussianProcess::predict() gives it.
};

/// The basis functions φ.
struct Basis {
  std::vector<std::int64_t> columns;  ///< [inputs], of the features. Those that the Matérn kernel takes come first.
  Vector centre;                      ///< [inputs]
  Vector linear_scale;                ///< [inputs]
  Vector kernel_scale;                ///< [Matérn inputs], the inverse length scales.
  Matrix inducing;                    ///< [Matérn inputs, points], already scaled.
  Matrix whiten;                      ///< [points, points], the inverse root of the kernel among the points.
  double variance = 0;                ///< The prior variance of the Matérn part.

  Eigen::Index inputs() const { return centre.size(); }
  Eigen::Index points() const { return inducing.cols(); }
  Eigen::Index size() const { return inputs() + points() + 1; }

  /// Sets `inducing` and `whiten` from scaled points [points, Matérn inputs].
  void set_inducing(const Matrix& points);

  /// The centred inputs [rows, inputs].
  Matrix select(const Eigen::Ref<const FeatureMatrix>& features) const;
  /// From those, the Matérn kernel's inputs [rows, Matérn inputs].
  Matrix kernel_inputs(const Matrix& selected) const;

  struct Expansion {
    Matrix functions;          ///< [rows, size()]
    Vector residual_variance;  ///< [rows], the variance of r(x).
  };
  Expansion expand(const FeatureMatrix& features, int threads) const;
};

/// The distribution of the weights w, and the variance of a measurement.
struct Posterior {
  Vector mean;
  Matrix factor;  ///< F, [functions, functions].
  double noise = 0;
};

class GaussianProcess {
 public:
  /// The factor is rounded to float32. It is most of a model's size, and only sets the width of intervals.
  GaussianProcess(Basis basis, const Posterior& posterior);

  /// A straight line in one column, with the same deviation everywhere.
  static GaussianProcess line(std::int64_t column, double slope, double intercept, double deviation);

  /// The distribution of a new measurement at each row. A row's result does not depend on the other rows.
  Gaussian predict(const FeatureMatrix& features, int threads = 1) const;

  /// The process after it has also seen these samples, with the same hyperparameters and inducing points.
  /// `noise_factors`, unless empty, multiplies each sample's noise variance.
  GaussianProcess conditioned(const Samples& samples, const Vector& noise_factors = {}, int threads = 1) const;

  /// [rows, others]: the covariance of the function's values, without the noise of measuring.
  Matrix covariance(const FeatureMatrix& rows, const FeatureMatrix& others, int threads = 1) const;

  /// Joint draws [rows, count] of the function's values, without the noise of measuring.
  Matrix sample(const FeatureMatrix& features, int count, Rng& rng, int threads = 1) const;

  const Basis& basis() const { return basis_; }
  const Vector& mean() const { return mean_; }
  const FloatMatrix& factor() const { return factor_; }
  double noise() const { return noise_; }

 private:
  Gaussian predict_block(const Eigen::Ref<const FeatureMatrix>& features) const;

  Basis basis_;
  Vector mean_;
  FloatMatrix factor_;
  double noise_;

  Triangles factor_shape_;
  Vector kernel_weights_;     ///< [points]. The mean is linear in the kernel's values, with no need to whiten them.
  FloatMatrix float_whiten_;  ///< Empty if whitening magnifies rounding errors too much for float32.
};

}  // namespace archcast::gp
