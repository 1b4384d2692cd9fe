#include "gp/ridge.hpp"

#include <Eigen/Eigenvalues>

namespace archcast::gp {

RidgeDesign::RidgeDesign(Values inputs, std::size_t rows)
    : RidgeDesign(Eigen::Map<const Matrix>(inputs.data(), inputs.size() / rows, rows).transpose()) {}

RidgeDesign::RidgeDesign(Matrix inputs) : centre_(inputs.colwise().mean()) {
  inputs.rowwise() -= centre_.transpose();
  const Eigen::ArrayXd deviations = inputs.colwise().norm().transpose() / std::sqrt(inputs.rows());
  scale_ = (deviations > 1e-6).select(deviations.inverse(), 0);
  inputs *= scale_.asDiagonal();

  // With fewer rows than columns, the same axes follow from the smaller matrix of the rows' products.
  const bool wide = inputs.rows() < inputs.cols();
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(wide ? gram(inputs) : column_products(inputs));
  variances_ = solver.eigenvalues().array().max(0);
  const Vector lengths = (variances_ > 1e-9).select(variances_.rsqrt(), 0);
  axes_ = wide ? Matrix(product(Matrix(inputs.transpose()), solver.eigenvectors()) * lengths.asDiagonal())
               : solver.eigenvectors();
  projected_ = product(inputs, axes_);
}

Ridge RidgeDesign::fit(Values targets, std::optional<double> penalty) const {
  std::vector<double> penalties;
  for (int power = -6; power <= 8; ++power) penalties.push_back(std::pow(10, power / 2.0));
  if (penalty) penalties = {*penalty};

  const Vector centred = as_vector(targets).array() - mean(targets);
  const Eigen::ArrayXd moments = projected_.transpose() * centred;
  const Matrix squares = projected_.cwiseAbs2();
  Ridge best{.weights = Vector::Zero(axes_.cols())};
  for (const double candidate : penalties) {
    const Vector shrinkage = (variances_ + candidate).inverse();
    const Vector weights = moments * shrinkage.array();
    const Eigen::ArrayXd leverage = (squares * shrinkage).array() + (1.0 / targets.size());
    const Vector residuals = (centred - (projected_ * weights)).array() / (1 - leverage);
    const double error = residuals.squaredNorm() / residuals.size();
    if (penalty || error < best.error)
      best = {.weights = weights, .error = error, .left_out = as_vector(targets) - residuals};
  }
  best.weights = Vector(axes_ * best.weights).cwiseProduct(scale_);
  best.intercept = mean(targets) - centre_.dot(best.weights);
  return best;
}

}  // namespace archcast::gp
