#include "model/subnets/regression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace archcast::model {
namespace {

/// What is still unexplained, once x and y have been regressed on the units that were chosen.
struct Remainder {
  gp::Matrix covariance;  ///< Of the channels that are left.
  gp::Matrix cross;       ///< [outputs, channels]: y's covariance with them.
  graph::edit::Units units;

  std::map<int, Indices> channels_by_unit() const {
    std::map<int, Indices> channels;
    for (std::size_t at = 0; at < units.size(); ++at) channels[units[at]].push_back(at);
    channels.erase(graph::edit::nobody);
    return channels;
  }

  /// The positions of the channels that belong to those units, or of the others.
  Indices channels_of(const std::vector<int>& chosen, bool inside) const {
    Indices channels = first_indices(units.size());
    std::erase_if(channels, [&](std::size_t at) { return (std::ranges::count(chosen, units[at]) > 0) != inside; });
    return channels;
  }

  Remainder restricted(const Indices& channels) const {
    Remainder part{covariance(channels, channels), cross(Eigen::placeholders::all, channels)};
    for (const std::size_t at : channels) part.units.push_back(units[at]);
    return part;
  }

  /// The units that would each explain most, the best first.
  std::vector<int> best_units(std::size_t count) const {
    std::vector<std::pair<double, int>> gains;
    for (const auto& [unit, channels] : channels_by_unit()) {
      const auto first = static_cast<Eigen::Index>(channels.front());
      const double gain = channels.size() == 1
                              ? cross.col(first).squaredNorm() / covariance(first, first)
                              : gp::product(gp::Matrix(cross(Eigen::placeholders::all, channels)),
                                            gp::inverse_cholesky_upper(gp::Matrix(covariance(channels, channels))))
                                    .squaredNorm();
      gains.emplace_back(std::isfinite(gain) ? -gain : 0, unit);
    }
    std::ranges::sort(gains);
    std::vector<int> best;
    for (std::size_t at = 0; at < std::min(count, gains.size()); ++at) best.push_back(gains[at].second);
    return best;
  }

  /// Its Schur complement.
  Remainder without(const std::vector<int>& chosen, int threads) const {
    const Indices taken = channels_of(chosen, true);
    const Indices left = channels_of(chosen, false);
    Remainder rest = restricted(left);
    if (left.empty()) return rest;
    const gp::Matrix whitener = gp::inverse_cholesky_upper(gp::Matrix(covariance(taken, taken)));
    const gp::Matrix coupling = gp::product(gp::Matrix(covariance(left, taken)), whitener, threads);
    const gp::Matrix across = coupling.transpose();
    rest.covariance -= gp::product(coupling, across, threads);
    rest.cross -= gp::product(gp::product(gp::Matrix(cross(Eigen::placeholders::all, taken)), whitener, threads),
                              across, threads);
    return rest;
  }
};

}  // namespace

std::vector<int> order_units(const gp::Matrix& covariance, const gp::Matrix& weights, const graph::edit::Units& units,
                             int count, const Runner& runner) {
  // Updating all channels for each pick would be bound by memory. So several picks are made among a short list, and the
  // others are then updated in one product.
  constexpr int updates = 48;
  constexpr std::size_t listed_per_pick = 4;
  const std::size_t picks = (count + updates - 1) / updates;
  Remainder rest{covariance, gp::product(weights, covariance, runner.threads), units};
  std::vector<int> order;
  for (std::vector<int> listed; !(listed = rest.best_units(picks == 1 ? 1 : listed_per_pick * picks)).empty();) {
    runner.throw_if_cancelled();
    Remainder short_list = rest.restricted(rest.channels_of(listed, true));
    std::vector<int> chosen;
    while (chosen.size() < std::min(picks, listed.size())) {
      chosen.push_back(short_list.best_units(1).front());
      short_list = short_list.without({chosen.back()}, 1);
    }
    rest = rest.without(chosen, runner.threads);
    order.insert(order.end(), chosen.begin(), chosen.end());
  }
  for (int unit = 0; unit < count && order.size() < count; ++unit) {
    if (std::ranges::count(order, unit) == 0) order.push_back(unit);
  }
  return order;
}

PrefixRegression::PrefixRegression(const gp::Matrix& covariance, const gp::Matrix& weights, const Indices& order,
                                   int threads)
    : threads_(threads), whitener_(gp::inverse_cholesky_upper(gp::Matrix(covariance(order, order)), threads)) {
  const gp::Matrix cross = gp::product(weights, covariance, threads)(Eigen::placeholders::all, order);
  loadings_ = gp::product(cross, whitener_, threads, {.right_is_upper = true});
}

gp::Matrix PrefixRegression::weights(Eigen::Index kept) const {
  return gp::product(whitener_.topLeftCorner(kept, kept), gp::Matrix(loadings_.leftCols(kept).transpose()), threads_,
                     {.left_is_upper = true})
      .transpose();
}

double PrefixRegression::unexplained(Eigen::Index kept) const {
  return loadings_.rightCols(loadings_.cols() - kept).squaredNorm() / (loadings_.squaredNorm() + 1e-300);
}

}  // namespace archcast::model
