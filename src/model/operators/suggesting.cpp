#include "model/operators/suggesting.hpp"
#include "model/operators/priors.hpp"

#include <cmath>
#include <map>

namespace archcast::model {

Indices most_informative_networks(const std::vector<const Output*>& sources,
                                  std::span<const space::Architecture> networks, std::size_t measured, int count) {
  const bool edges = as_operator_regressor(sources.front()->regressor)->parts().edges;
  const gp::RateModel rates = average_rates(sources);
  // Each row holds the effect on one network's log time of a prior deviation in each weight.
  const std::vector<double> deviations = prior_deviations();
  std::map<gp::RateKey, Eigen::Index> columns;
  std::vector<std::map<Eigen::Index, double>> effects;
  for (const space::Architecture& network : networks) {
    const auto terms = terms_of(describe_operators(*network.graph), TimedAs::network, edges);
    const double total = std::exp(rates.predict(terms).mean);
    auto& own = effects.emplace_back();
    for (const gp::RateTerm& term : terms) {
      const double share = rates.time_of(term) / total;
      for (const auto& [key, value] : term.features)
        own[columns.try_emplace(key, columns.size()).first->second] += share * value * deviations[gp::group_of(key)];
    }
  }
  gp::Matrix rows = gp::Matrix::Zero(std::ssize(networks), std::ssize(columns));
  for (Eigen::Index row = 0; row < rows.rows(); ++row) {
    for (const auto& [column, effect] : effects[row]) rows(row, column) = effect;
  }

  gp::Matrix covariance = gp::gram(rows);
  constexpr double noise = 0.03 * 0.03;
  std::vector<bool> taken(networks.size());
  Indices picks;
  for (std::size_t step = 0; step < measured + count; ++step) {
    auto next = static_cast<Eigen::Index>(step);
    if (step >= measured) {
      gp::Vector gains =
          covariance.colwise().squaredNorm().transpose().array() / (covariance.diagonal().array() + noise);
      for (Eigen::Index row = 0; row < gains.size(); ++row) gains[row] = taken[row] ? -1 : gains[row];
      gains.maxCoeff(&next);
      picks.push_back(next);
    }
    taken[next] = true;
    const gp::Vector column = covariance.col(next);
    covariance -= column * column.transpose() / (column[next] + noise);
  }
  return picks;
}

}  // namespace archcast::model
