#include "gp/process.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace archcast::gp {
namespace {

/// Added to the diagonal of a kernel matrix, so that points which nearly coincide can be factorised.
constexpr double jitter = 1e-7;

Matrix standard_normals(Eigen::Index rows, Eigen::Index columns, Rng& rng) {
  Matrix result(rows, columns);
  for (double& value : result.reshaped()) value = rng.normal();
  return result;
}

}  // namespace

void Basis::set_inducing(const Matrix& points) {
  inducing = points.transpose();
  Matrix kernel = matern(points, inducing);
  kernel.diagonal().array() += jitter;
  whiten = inverse_cholesky_upper(kernel);
}

Matrix Basis::select(const Eigen::Ref<const FeatureMatrix>& features) const {
  if (!columns.empty() && std::ranges::max(columns) >= features.cols())
    fail("the model is damaged: it needs a feature that it does not have");
  Matrix selected(features.rows(), inputs());
  for (Eigen::Index input = 0; input < inputs(); ++input)
    selected.col(input) = features.col(columns[input]).cast<double>().array() - centre[input];
  return selected;
}

Matrix Basis::kernel_inputs(const Matrix& selected) const {
  return selected.leftCols(kernel_scale.size()) * kernel_scale.asDiagonal();
}

Basis::Expansion Basis::expand(const FeatureMatrix& features, int threads) const {
  const Matrix selected = select(features);
  const Matrix whitened =
      product(matern(kernel_inputs(selected), inducing, threads), whiten, threads, {.right_is_upper = true});
  Expansion result{Matrix(features.rows(), size()), variance * (1 - whitened.rowwise().squaredNorm().array()).max(0)};
  result.functions.leftCols(inputs()) = selected * linear_scale.asDiagonal();
  result.functions.middleCols(inputs(), points()) = whitened * std::sqrt(variance);
  result.functions.rightCols(1).setOnes();
  return result;
}

GaussianProcess::GaussianProcess(Basis basis, const Posterior& posterior)
    : basis_(std::move(basis)),
      mean_(posterior.mean),
      factor_(posterior.factor.cast<float>()),
      noise_(posterior.noise),
      factor_shape_{.right_is_upper = factor_.isUpperTriangular(0)},
      kernel_weights_(basis_.whiten * (std::sqrt(basis_.variance) * mean_.segment(basis_.inputs(), basis_.points()))) {
  constexpr double most_magnification = 200;
  if (basis_.points() > 0 && basis_.whiten.cwiseAbs().maxCoeff() < most_magnification)
    float_whiten_ = basis_.whiten.cast<float>();
}

GaussianProcess GaussianProcess::line(std::int64_t column, double slope, double intercept, double deviation) {
  return {{.columns = {column}, .centre = Vector::Zero(1), .linear_scale = Vector::Ones(1)},
          {as_vector(std::array{slope, intercept}), Matrix::Zero(2, 2), deviation * deviation}};
}

Gaussian GaussianProcess::predict_block(const Eigen::Ref<const FeatureMatrix>& features) const {
  const Eigen::Index inputs = basis_.inputs();
  const Matrix selected = basis_.select(features);
  const Matrix kernel = matern(basis_.kernel_inputs(selected), basis_.inducing);
  const Vector linear_weights = basis_.linear_scale.cwiseProduct(mean_.head(inputs));
  const Vector mean =
      (product(selected, linear_weights) + product(kernel, kernel_weights_)).array() + mean_[mean_.size() - 1];

  // The variance takes most of the work and needs few digits, so it is computed in float32.
  constexpr Triangles upper{.right_is_upper = true};
  const FloatMatrix whitened = float_whiten_.size() > 0
                                   ? float_product(kernel.cast<float>(), float_whiten_, 1, upper)
                                   : FloatMatrix(product(kernel, basis_.whiten, 1, upper).cast<float>());
  FloatMatrix functions(features.rows(), basis_.size());
  functions.leftCols(inputs) = (selected * basis_.linear_scale.asDiagonal()).cast<float>();
  functions.middleCols(inputs, basis_.points()) = whitened * static_cast<float>(std::sqrt(basis_.variance));
  functions.rightCols(1).setOnes();

  const auto squared_norms = [](const FloatMatrix& matrix) {
    Eigen::ArrayXf sums = Eigen::ArrayXf::Zero(matrix.rows());
    for (const auto& column : matrix.colwise()) sums += column.array().square();
    return Eigen::ArrayXd(sums.cast<double>());
  };
  const Eigen::ArrayXd of_weights = squared_norms(float_product(functions, factor_, 1, factor_shape_));
  const Eigen::ArrayXd of_residual = basis_.variance * (1 - squared_norms(whitened)).max(0);
  return {mean, (of_weights + of_residual + noise_).sqrt(), of_residual};
}

Gaussian GaussianProcess::predict(const FeatureMatrix& features, int threads) const {
  constexpr Eigen::Index block = 48;  // So many rows stay in the cache from their features to their variances.
  Gaussian result{Vector(features.rows()), Vector(features.rows()), Vector(features.rows())};
  parallel_for((features.rows() + block - 1) / block, threads, [&](Eigen::Index index) {
    const Eigen::Index first = index * block;
    const Eigen::Index count = std::min(block, features.rows() - first);
    const Gaussian part = predict_block(features.middleRows(first, count));
    result.mean.segment(first, count) = part.mean;
    result.deviation.segment(first, count) = part.deviation;
    result.residual_variance.segment(first, count) = part.residual_variance;
  });
  return result;
}

GaussianProcess GaussianProcess::conditioned(const Samples& samples, const Vector& noise_factors, int threads) const {
  const auto [functions, residual_variance] = basis_.expand(samples.features, threads);
  Eigen::ArrayXd noise = residual_variance.array() + noise_;
  if (noise_factors.size() > 0) noise *= noise_factors.array();
  const Vector inverse_deviation = noise.rsqrt();

  // With w = mean + F z, the samples are a linear regression on z, whose prior is standard normal.
  const Matrix factor = factor_.cast<double>();
  const Matrix design = inverse_deviation.asDiagonal() * product(functions, factor, threads, factor_shape_);
  const Vector errors = inverse_deviation.cwiseProduct(samples.targets - (functions * mean_));
  Matrix precision = column_products(design, threads);
  precision.diagonal().array() += 1;
  const Matrix root = inverse_cholesky_upper(precision, threads);

  const Matrix new_factor = product(factor, root, threads, {.right_is_upper = true});
  const Vector moment = design.transpose() * errors;
  const Vector step = root.transpose() * moment;
  return {basis_, {mean_ + (new_factor * step), new_factor, noise_}};
}

Matrix GaussianProcess::covariance(const FeatureMatrix& rows, const FeatureMatrix& others, int threads) const {
  // With φ(x) on the left, the weights' part is φ F F' φ', and the inducing points' share of the kernel is taken off.
  const Matrix factor = factor_.cast<double>();
  const Matrix of_others = basis_.expand(others, threads).functions.transpose();
  Matrix right = product(factor, product(factor.transpose(), of_others, threads), threads);
  right.middleRows(basis_.inputs(), basis_.points()) -= of_others.middleRows(basis_.inputs(), basis_.points());
  const Matrix kernel = matern(basis_.kernel_inputs(basis_.select(rows)),
                               basis_.kernel_inputs(basis_.select(others)).transpose(), threads);
  return product(basis_.expand(rows, threads).functions, right, threads) + (basis_.variance * kernel);
}

Matrix GaussianProcess::sample(const FeatureMatrix& features, int count, Rng& rng, int threads) const {
  const Matrix functions = basis_.expand(features, threads).functions;
  const Matrix weights =
      product(factor_.cast<double>(), standard_normals(basis_.size(), count, rng), threads).colwise() + mean_;
  Matrix draws = product(functions, weights, threads);
  if (basis_.variance == 0) return draws;

  // The covariance of r(x) is that of the Matérn process, less what the inducing points express.
  const Matrix points = basis_.kernel_inputs(basis_.select(features));
  Matrix covariance = (basis_.variance * matern(points, points.transpose(), threads)) -
                      gram(functions.middleCols(basis_.inputs(), basis_.points()), threads);
  covariance.diagonal().array() += jitter * basis_.variance;
  return draws + product(upper_root(covariance), standard_normals(features.rows(), count, rng), threads,
                         {.left_is_upper = true});
}

}  // namespace archcast::gp
