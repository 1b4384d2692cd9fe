#include "gp/task_likeness.hpp"

#include <cmath>

#include "core/error.hpp"
#include "gp/label_model.hpp"
#include "gp/minimise.hpp"

namespace archcast::gp {
namespace {

// The priors of the log hyperparameters, which were chosen on rows that no reported figure has. At their medians, the
// process varies as much as a task's own part, and a usual task lies half a length scale from the centre.
constexpr double usual_task_distance = 0.5;
constexpr double deviation_of_task_variance = 2;
constexpr double deviation_of_all_scales = 0.7;
constexpr double deviation_of_each_scale = 1.2;

/// The kriging system at some hyperparameters, for tasks whose own parts have a variance of 1.
struct Kriging {
  Vector scales;
  double variance;
  Vector base;
  Matrix precision;  ///< The inverse covariance, less the direction of what all tasks share.
  double log_determinant;

  /// `parameters` are in deviations of their priors: the variance, what all scales share, and then each scale.
  Kriging(const Matrix& descriptions, const Vector& parameters)
      : scales(descriptions.cols()), variance(std::exp(deviation_of_task_variance * parameters[0])) {
    for (Eigen::Index number = 0; number < scales.size(); ++number) {
      const double spread = std::sqrt(variance_of(descriptions.col(number)) * scales.size());
      const double log_factor =
          (deviation_of_all_scales * parameters[1]) + (deviation_of_each_scale * parameters[2 + number]);
      const bool varies = descriptions.col(number).minCoeff() < descriptions.col(number).maxCoeff();
      scales[number] = varies ? usual_task_distance * std::exp(log_factor) / spread : 0;
    }
    const Matrix points = (descriptions.rowwise() - descriptions.row(0)) * scales.asDiagonal();
    Matrix covariance = variance * matern(points, points.transpose());
    covariance.diagonal().array() += 1;
    const Matrix root = inverse_cholesky_upper(covariance);
    const Matrix inverse = gram(root, 1, true);
    const Vector sums = inverse.rowwise().sum();
    base = sums / sums.sum();
    precision = inverse - (base * sums.transpose());
    log_determinant = std::log(sums.sum()) - (2 * root.diagonal().array().log().sum());
  }
};

}  // namespace

TaskLikeness TaskLikeness::fit(const Matrix& descriptions, const Matrix& responses) {
  const Matrix products = column_products(responses.colwise() - responses.rowwise().mean()).array() + 1e-12;
  // The responses at many architectures move together, so they count only as their independent directions.
  const double directions = products.trace() * products.trace() / products.squaredNorm();
  const auto contrasts = static_cast<double>(descriptions.rows() - 1);

  // The negative log posterior, with the variance of the own parts at its best. Scaled so, its curvature is about 1.
  const double scale = 1 / (1 + (directions * contrasts / 8));
  const auto loss_at = [&](const Vector& parameters) -> double {
    constexpr double most_deviations = 6;  // A line search may try steps so long that the covariance would overflow.
    if (!(parameters.cwiseAbs().maxCoeff() < most_deviations)) return INFINITY;
    const Kriging kriging(descriptions, parameters);
    const double squares = std::max(kriging.precision.cwiseProduct(products).sum(), 1e-9);
    return scale *
           ((directions * ((contrasts * std::log(squares)) + kriging.log_determinant)) + parameters.squaredNorm()) / 2;
  };
  const auto with_gradient = [&](const Vector& parameters) {
    constexpr double step = 1e-5;  // Of a forward difference: far above rounding, and far below any length scale.
    Loss loss{loss_at(parameters), parameters};
    for (Eigen::Index at = 0; at < parameters.size() && std::isfinite(loss.value); ++at)
      loss.gradient[at] = (loss_at(parameters + (step * Vector::Unit(parameters.size(), at))) - loss.value) / step;
    return loss;
  };
  constexpr int most_steps = 50;
  constexpr double least_gain = 0.002;  // In nats. With so few tasks, steps are cheap enough to go on this far.
  const Vector mode = minimise(with_gradient, Vector::Zero(2 + descriptions.cols()), most_steps, scale * least_gain);
  const Kriging best(descriptions, mode);

  // The mode overstates the evidence by what its hyperparameters were free to fit: about half a nat for each of three.
  constexpr double optimism = 1.5;
  const double if_meaningless =
      directions * ((contrasts * std::log(products.trace())) + std::log(descriptions.rows())) / 2;
  const double trust = 1 / (1 + std::exp(std::min(30.0, (loss_at(mode) / scale) + optimism - if_meaningless)));
  return {descriptions, best.scales, (trust * best.base).array() + ((1 - trust) / descriptions.rows()),
          trust * best.variance * best.precision, trust};
}

TaskLikeness TaskLikeness::fixed(const Vector& weights) { return {.base = weights}; }

Vector TaskLikeness::weights(const Vector& description) const {
  if (scales.size() == 0) return base;
  const Eigen::RowVectorXd within =
      description.transpose().cwiseMax(descriptions.colwise().minCoeff()).cwiseMin(descriptions.colwise().maxCoeff());
  const Matrix offsets = (descriptions.rowwise() - within) * scales.asDiagonal();
  return base + (slopes * matern(offsets, Matrix::Zero(scales.size(), 1)));
}

Vector TaskLikeness::weights_without(Eigen::Index task) const {
  Vector others = scales.size() == 0 ? base : Vector(-slopes.col(task));
  others[task] = 0;
  const double share = others.sum() > 0 ? trust : 0;
  if (share > 0) others /= others.sum();
  others = (share * others).array() + ((1 - share) / (others.size() - 1));
  others[task] = 0;
  return others;
}

void TaskLikeness::save(const std::string& name, io::TensorMap& tensors) const {
  tensors[name + "_base"] = store_matrix(base);
  if (scales.size() == 0) return;
  tensors[name + "_descriptions"] = store_matrix(descriptions);
  tensors[name + "_scales"] = store_matrix(scales);
  tensors[name + "_slopes"] = store_matrix(slopes);
}

TaskLikeness TaskLikeness::load(const std::string& name, const io::TensorMap& tensors, Eigen::Index tasks) {
  const auto checked = [&](const char* part, Eigen::Index rows, std::optional<Eigen::Index> columns) {
    Matrix matrix = load_matrix(tensors, name + part);
    if (matrix.rows() != rows || matrix.cols() != columns.value_or(matrix.cols()))
      fail("its tensor {}{} does not fit its tasks", name, part);
    return matrix;
  };
  if (!tensors.contains(name + "_descriptions")) return fixed(checked("_base", tasks, 1));
  const Matrix descriptions = checked("_descriptions", tasks, {});
  return {descriptions, checked("_scales", descriptions.cols(), 1), checked("_base", tasks, 1),
          checked("_slopes", tasks, tasks)};
}

}  // namespace archcast::gp
