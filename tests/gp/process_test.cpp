#include <Eigen/LU>

#include <numbers>

#include "gp/hyperparameters.hpp"
#include "support/learning.hpp"
#include "support/support.hpp"

namespace archcast {
namespace {

constexpr double noise_variance = 0.04;

/// A prior over four columns, whose inducing points are these rows.
gp::GaussianProcess prior_at(const gp::FeatureMatrix& points) {
  gp::Basis basis{.columns = {0, 1, 2, 3},
                  .centre = gp::Vector::Zero(4),
                  .linear_scale = gp::Vector::Constant(4, 0.5),
                  .kernel_scale = gp::Vector::Constant(4, 0.7),
                  .variance = 2};
  basis.set_inducing(basis.kernel_inputs(basis.select(points)));
  return {basis, {gp::Vector::Zero(basis.size()), gp::Matrix::Identity(basis.size(), basis.size()), noise_variance}};
}

/// The covariance of that prior, written out.
gp::Matrix prior_covariance(const gp::FeatureMatrix& a, const gp::FeatureMatrix& b) {
  return gp::Matrix::NullaryExpr(a.rows(), b.rows(), [&](Eigen::Index i, Eigen::Index j) {
    const double distance = std::numbers::sqrt3 * 0.7 * (a.row(i) - b.row(j)).norm();
    return 1 + (0.25 * a.row(i).dot(b.row(j))) + (2 * (1 + distance) * std::exp(-distance));
  });
}

class Conditioning : public testing::Test {
 protected:
  Conditioning() {
    // These are the textbook equations of a Gaussian process.
    const gp::Matrix precision =
        gp::Matrix(prior_covariance(seen.features, seen.features) + (noise_variance * gp::Matrix::Identity(30, 30)))
            .inverse();
    const gp::Matrix cross = prior_covariance(queries, seen.features);
    expected_mean = cross * precision * seen.targets;
    expected_covariance = prior_covariance(queries, queries) - (cross * precision * cross.transpose());
  }

  gp::Samples seen = sine_samples(30, 1);
  gp::FeatureMatrix queries = sine_samples(6, 2).features;
  gp::Vector expected_mean;
  gp::Matrix expected_covariance;
};

TEST_F(Conditioning, InTwoStepsGivesTheExactPosterior) {
  const gp::Gaussian found = prior_at(seen.features)
                                 .conditioned({seen.features.topRows(12), seen.targets.head(12)})
                                 .conditioned({seen.features.bottomRows(18), seen.targets.tail(18)})
                                 .predict(queries);
  EXPECT_TRUE(found.mean.isApprox(expected_mean, 1e-4));
  EXPECT_TRUE(
      found.deviation.isApprox(gp::Vector((expected_covariance.diagonal().array() + noise_variance).sqrt()), 1e-4));
}

TEST_F(Conditioning, SamplesHaveThePosteriorsMeanAndCovariance) {
  constexpr int count = 20'000;
  Rng rng(0);
  const gp::Matrix centred =
      prior_at(seen.features).conditioned(seen).sample(queries, count, rng).colwise() - expected_mean;
  EXPECT_LT(centred.rowwise().mean().cwiseAbs().maxCoeff(), 0.04);
  EXPECT_LT(((gp::gram(centred) / count) - expected_covariance).cwiseAbs().maxCoeff(), 0.06);
}

TEST_F(Conditioning, GivesTheExactCovariance) {
  const gp::Matrix found = prior_at(seen.features).conditioned(seen).covariance(queries, queries.topRows(2));
  EXPECT_LT((found - expected_covariance.leftCols(2)).cwiseAbs().maxCoeff(), 1e-4);
}

TEST(Likelihood, HasTheGradientOfItsFiniteDifferences) {
  const gp::Samples samples = sine_samples(25, 1);
  gp::Hyperparameters fitted({{"a", 0, 2}, {"b", 2, 1}, {"c", 3, 1, gp::FeatureBlock::Kind::vector}}, samples.features,
                             0);
  Rng rng(0);
  for (double& parameter : fitted.parameters()) parameter = 0.3 * rng.normal();
  const auto likelihood = [&] {
    return fitted.likelihood(fitted.standardise(samples.features), samples.targets, gp::Vector::Zero(25), 1);
  };
  const auto here = likelihood();
  for (Eigen::Index at = 0; at < here.gradient.size(); ++at) {
    constexpr double step = 1e-6;
    fitted.parameters()[at] += step;
    EXPECT_NEAR((likelihood().loss - here.loss) / step, here.gradient[at], 1e-3 * (1 + std::abs(here.gradient[at])))
        << at;
    fitted.parameters()[at] -= step;
  }
}

}  // namespace

}  // namespace archcast
