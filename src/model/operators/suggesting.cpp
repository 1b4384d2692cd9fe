#include "model/operators/suggesting.hpp"
#include "model/operators/priors.hpp"

#include <cmath>
#include <map>

namespace archcast::model {

Indices most_informative_networks(const std::vector<const Output*>& sources,
                                  std::span<const space::Architecture> networks, std::size_t measured, int count) {
  const bool edges = as_operator_regressor(sources.front()->regressor)->parts().edges;
  std::vector<std::vector<gp::RateTerm>> terms;
  for (const space::Architecture& network : networks)
    terms.push_back(terms_of(describe_operators(*network.graph), TimedAs::network, edges));
  return most_informative_networks(average_rates(sources), terms, measured, count);
}

Indices most_informative_networks(const gp::RateModel& rates, std::span<const std::vector<gp::RateTerm>> networks,
                                  std::size_t measured, int count, std::span<const double> costs) {
  // Each row holds the effect on one network's log time of a prior deviation in each weight.
  const std::vector<double> deviations = prior_deviations();
  std::map<gp::RateKey, Eigen::Index> columns;
  std::vector<std::map<Eigen::Index, double>> effects;
  for (const std::vector<gp::RateTerm>& terms : networks) {
    double total = 0;
    for (const gp::RateTerm& term : terms) total += rates.time_of(term);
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
      const gp::Vector precisions = (covariance.diagonal().array() + noise).inverse();
      const gp::Vector importance = costs.empty() ? gp::Vector::Ones(precisions.size()) : precisions;
      gp::Vector gains = gp::Vector::NullaryExpr(precisions.size(), [&](Eigen::Index row) {
        return covariance.col(row).cwiseAbs2().dot(importance) * precisions[row];
      });
      for (Eigen::Index row = 0; row < gains.size(); ++row)
        gains[row] = taken[row] ? -1 : gains[row] / (costs.empty() ? 1 : costs[row]);
      gains.maxCoeff(&next);
      picks.push_back(next);
    }
    taken[next] = true;
    const gp::Vector column = covariance.col(next);
    covariance.noalias() -= (column / (column[next] + noise)) * column.transpose();
  }
  return picks;
}

}  // namespace archcast::model
