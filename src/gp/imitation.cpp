#include "gp/imitation.hpp"

#include <cmath>

#include "gp/hyperparameters.hpp"

namespace archcast::gp {

GaussianProcess imitate(const FeatureBlocks& blocks, const Samples& samples, double deviation, double tolerance,
                        std::uint64_t seed, const Runner& runner) {
  Hyperparameters hyperparameters(blocks, samples.features, seed);
  hyperparameters.fit(samples.features, {Warp(), as_values(samples.targets)}, first_indices(samples.size()), runner);

  constexpr int most_points = 128;

  const Eigen::Index checked = samples.size() / 8;
  const Eigen::Index fitted = samples.size() - checked;
  Basis basis;
  Vector weights;
  double error = INFINITY;
  for (int points = 16; points <= most_points && error > tolerance; points *= 2) {
    runner.throw_if_cancelled();
    basis = hyperparameters.basis(samples.features, points, false);
    const Matrix functions = basis.expand(samples.features, runner.threads).functions;
    Matrix precision = column_products(functions.topRows(fitted), runner.threads);
    precision.diagonal().array() += hyperparameters.noise();
    weights = gram(inverse_cholesky_upper(precision, runner.threads), runner.threads, true) *
              (functions.topRows(fitted).transpose() * samples.targets.head(fitted));
    error = ((functions.bottomRows(checked) * weights) - samples.targets.tail(checked)).norm() / std::sqrt(checked);
  }

  // The kernel's variance would widen the intervals between the few points, so it moves into the weights.
  constexpr double negligible = 1e-12;
  weights.segment(basis.inputs(), basis.points()) *= std::sqrt(basis.variance / negligible);
  basis.variance = negligible;
  return {basis, {weights, Matrix::Zero(weights.size(), weights.size()), (deviation * deviation) + (error * error)}};
}

}  // namespace archcast::gp
