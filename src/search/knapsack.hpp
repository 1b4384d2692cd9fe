// The multiple-choice knapsack: one option of each part, with the least loss in all, within budgets on their costs.

#pragma once

#include <vector>

#include "core/statistics.hpp"

namespace archcast::search {

struct KnapsackOption {
  double loss = 0;
  std::vector<double> costs;  ///< For each budget.
};

/// For each part, its option's position. It starts from the least losses, and makes the change that saves most for its
/// loss until the budgets hold (Moser et al., 1997). It then spends what is left. If they cannot hold, it gets as near
/// as it can.
Indices solve_knapsack(const std::vector<std::vector<KnapsackOption>>& parts, const std::vector<double>& budgets);

}  // namespace archcast::search
