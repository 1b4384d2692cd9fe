#include <Eigen/Cholesky>

#include <utility>

#include "analysis/formula/expression.hpp"
#include "core/text.hpp"

namespace archcast::analysis::formula {
namespace {

/// Smooth in the prediction. For classes, the sigmoid's distance from the label.
Eigen::VectorXd residuals(const Expression& expression, const Samples& samples) {
  const auto predictions = evaluate(expression, samples);
  Eigen::VectorXd result(samples.size());
  for (std::size_t row = 0; row < samples.size(); ++row) {
    const double prediction = samples.loss == Loss::classes ? std::tanh(predictions[row] / 2) : predictions[row];
    result[row] = (prediction - samples.targets[row]) * samples.weight(row);
  }
  return result;
}

/// Each step reweights the squares, so that it is the mean absolute residual that falls.
void fit_constants(Expression& expression, const std::vector<std::size_t>& places, const Samples& samples) {
  Eigen::VectorXd now = residuals(expression, samples);
  Eigen::MatrixXd slopes(now.size(), places.size());  // by relative changes, as constants differ by many orders
  double damping = 1e-3;
  for (int step = 0; step < 30 && damping < 1e6 && now.allFinite(); ++step) {
    for (std::size_t at = 0; at < places.size(); ++at) {
      Expression moved = expression;
      moved[places[at]].constant *= 1 + 1e-7;
      slopes.col(at) = (residuals(moved, samples) - now) / 1e-7;
    }
    const double size = now.lpNorm<1>();
    const Eigen::MatrixXd weighted =
        slopes.array().colwise() / (now.array().abs() + (0.01 * size / now.size()) + 1e-300);
    const Eigen::MatrixXd normal = weighted.transpose().lazyProduct(slopes);
    while (damping < 1e6) {
      Eigen::MatrixXd damped = normal;
      damped.diagonal() *= 1 + damping;
      const Eigen::VectorXd change = damped.ldlt().solve(weighted.transpose() * now);
      Expression moved = expression;
      for (std::size_t at = 0; at < places.size(); ++at) moved[places[at]].constant *= 1 - change[at];
      const Eigen::VectorXd next = residuals(moved, samples);
      if (!(next.lpNorm<1>() < size)) {
        damping *= 10;
        continue;
      }
      expression = moved;
      now = next;
      damping /= 10;
      break;
    }
    if (now.lpNorm<1>() > size * (1 - 1e-4)) break;
  }
}

}  // namespace

Expression polish(Expression expression, const Samples& samples) {
  const auto error = [&](const Expression& candidate) { return samples.error(evaluate(candidate, samples)); };
  // Simplifying assumes finite values, which a comparison or a minimum can hide the lack of.
  const auto simplify_safely = [&] {
    const Expression simple = simplify(expression);
    if (simple.size() <= expression.size() && error(simple) <= (error(expression) * 1.0001) + 1e-12)
      expression = simple;
  };
  simplify_safely();
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    if (expression[at].code == Code::constant) places.push_back(at);
  }
  Expression fitted = expression;
  if (!places.empty()) fit_constants(fitted, places, samples);
  if (error(fitted) <= error(expression)) expression = fitted;

  const double tolerated = (error(expression) * 1.001) + (1e-9 * samples.error(std::vector<double>(samples.size())));
  for (const std::size_t place : places) {
    const double exact = std::exchange(expression[place].constant, 0);
    for (int digits = 1; digits <= 17 && !(error(expression) <= tolerated); ++digits)
      expression[place].constant = parse_number(format_number(exact, digits)).value_or(exact);
  }
  simplify_safely();
  return expression;
}

}  // namespace archcast::analysis::formula
