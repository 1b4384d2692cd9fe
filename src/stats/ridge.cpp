#include "stats/ridge.hpp"

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <cmath>
#include <numeric>

namespace archcast {

Ridge::Ridge(Values inputs, Values targets, std::optional<double> fixed_penalty) {
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto rows = std::ssize(targets);
  Eigen::MatrixXd x = Eigen::Map<const Rows>(inputs.data(), rows, std::ssize(inputs) / rows);
  const Eigen::VectorXd y = Eigen::Map<const Eigen::VectorXd>(targets.data(), rows).array() - mean(targets);
  const Eigen::RowVectorXd centre = x.colwise().mean();
  x.rowwise() -= centre;
  const Eigen::ArrayXd spread = x.colwise().norm().transpose() / std::sqrt(rows);
  const Eigen::VectorXd scale = (spread > 1e-6).select(spread.inverse(), 0);
  x *= scale.asDiagonal();

  // In the eigenbasis of x'x, each penalty costs one pass over the rows.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> basis(x.transpose() * x);
  x *= basis.eigenvectors();
  const Eigen::ArrayXd projected = x.transpose() * y;
  const Eigen::MatrixXd squares = x.array().square();
  Eigen::VectorXd best = Eigen::VectorXd::Zero(x.cols());
  error_ = INFINITY;
  for (int power = -6; power <= (fixed_penalty ? -6 : 8); ++power) {
    const Eigen::ArrayXd shrink =
        (basis.eigenvalues().array().max(0) + fixed_penalty.value_or(std::pow(10, power / 2.0))).inverse();
    const Eigen::VectorXd weights = projected * shrink;
    const Eigen::ArrayXd leverage = (squares * shrink.matrix()).array() + (1.0 / rows);
    const double error = ((y - (x * weights)).array() / (1 - leverage)).square().mean();
    if (fixed_penalty || error < error_) std::tie(error_, best) = std::pair(error, weights);
  }
  best = (basis.eigenvectors() * best).cwiseProduct(scale).eval();
  weights_.assign(best.begin(), best.end());
  intercept_ = mean(targets) - centre.dot(best);
}

double Ridge::predict(Values input) const {
  return std::inner_product(weights_.begin(), weights_.end(), input.begin(), intercept_);
}

}  // namespace archcast
