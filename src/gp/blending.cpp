#include "gp/blending.hpp"

#include <cmath>

namespace archcast::gp {

Experts Experts::of(const Gaussian& process, double noise, const Forest& trees, const FeatureMatrix& features,
                    int threads) {
  const Eigen::ArrayXd variance = process.deviation.array().square();
  if (trees.empty()) return {process.mean, variance, process.mean, variance};
  const Forest::Votes votes = trees.predict(features, threads);
  // Trees agree however far a row lies from their data, so they get the variance that the process has for that.
  return {process.mean, variance, votes.mean, (votes.variance + process.residual_variance).array() + noise};
}

void Experts::append(const Experts& other) {
  for (const auto member :
       {&Experts::process_mean, &Experts::process_variance, &Experts::tree_mean, &Experts::tree_variance}) {
    (this->*member).conservativeResize((this->*member).size() + (other.*member).size());
    (this->*member).tail((other.*member).size()) = other.*member;
  }
}

Gaussian Experts::blend(double share) const {
  const Eigen::ArrayXd of_trees = share * process_variance;
  const Eigen::ArrayXd weights = of_trees / (of_trees + ((1 - share) * tree_variance));
  return {process_mean + (weights * (tree_mean - process_mean)),
          (((1 - share) * process_variance) + (share * tree_variance)).sqrt()};
}

double Experts::learn_share(const Vector& targets) const {
  // The normal prior was chosen on the panel's development half.
  constexpr double usual_share = 0.33;
  constexpr double share_deviation = 0.3;
  const Eigen::ArrayXd shares = Eigen::ArrayXd::LinSpaced(41, 0, 1);
  // Errors are taken to follow Laplace's distribution, so that a few large ones cannot decide.
  const Eigen::ArrayXd log_posterior = shares.unaryExpr([&](double share) {
    const double error = (targets - blend(share).mean).cwiseAbs().sum();
    return (-targets.size() * std::log(error + 1e-12)) - (std::pow((share - usual_share) / share_deviation, 2) / 2);
  });
  const Eigen::ArrayXd weights = (log_posterior - log_posterior.maxCoeff()).exp();
  return (weights * shares).sum() / weights.sum();
}

}  // namespace archcast::gp
