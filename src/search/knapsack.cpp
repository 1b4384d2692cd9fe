#include "search/knapsack.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace archcast::search {
namespace {

class Packing {
 public:
  Packing(const std::vector<std::vector<KnapsackOption>>& parts, const std::vector<double>& budgets)
      : parts_(parts), budgets_(budgets), totals_(budgets.size()) {
    for (const std::vector<KnapsackOption>& options : parts) {
      chosen.push_back(std::ranges::min_element(options, {}, &KnapsackOption::loss) - options.begin());
      std::ranges::transform(totals_, options[chosen.back()].costs, totals_.begin(), std::plus());
    }
  }

  /// Makes the change with the highest merit, if any is above zero. `merit` gets what a change adds to the loss, and to
  /// the excess over the budgets.
  template <typename Merit>
  bool improve(const Merit& merit) {
    double best = 0;
    std::optional<std::pair<std::size_t, std::size_t>> change;
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const KnapsackOption& now = parts_[part][chosen[part]];
      const double excess = excess_with(now, now);
      for (std::size_t option = 0; option < parts_[part].size(); ++option) {
        const KnapsackOption& other = parts_[part][option];
        const double own = merit(other.loss - now.loss, excess_with(now, other) - excess);
        if (own > best) std::tie(best, change) = std::pair(own, std::pair(part, option));
      }
    }
    if (!change) return false;
    const auto [part, option] = *change;
    for (std::size_t at = 0; at < totals_.size(); ++at)
      totals_[at] += parts_[part][option].costs[at] - parts_[part][chosen[part]].costs[at];
    chosen[part] = option;
    return true;
  }

  Indices chosen;

 private:
  double excess_with(const KnapsackOption& old, const KnapsackOption& instead) const {
    double excess = 0;
    for (std::size_t at = 0; at < totals_.size(); ++at)
      excess += std::max(0.0, ((totals_[at] + (instead.costs[at] - old.costs[at])) / budgets_[at]) - 1);
    return excess;
  }

  const std::vector<std::vector<KnapsackOption>>& parts_;
  const std::vector<double>& budgets_;
  std::vector<double> totals_;
};

}  // namespace

Indices solve_knapsack(const std::vector<std::vector<KnapsackOption>>& parts, const std::vector<double>& budgets) {
  constexpr double negligible = 1e-12;
  Packing packing(parts, budgets);
  const auto saves = [&](double loss, double excess) {
    return excess < -negligible ? -excess / std::max(loss, negligible) : 0;
  };
  const auto spends = [](double loss, double excess) { return excess <= 0 ? -loss : 0; };
  while (packing.improve(saves)) continue;
  while (packing.improve(spends)) continue;
  return packing.chosen;
}

}  // namespace archcast::search
