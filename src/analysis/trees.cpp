// No tree is stored: the queries go down each as it grows, and branches that none of them takes are not grown.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <queue>
#include <ranges>

#include "analysis/regressors.hpp"
#include "core/random.hpp"

namespace archcast::analysis {
namespace {

using Rows = std::span<std::uint32_t>;

struct Cut {
  std::size_t column;
  double threshold;  ///< Rows up to it go left.
};

/// Moves the queries that go left to the front, and returns their number. Near the leaves, many columns divide the rows
/// in the same way. Any one would be an arbitrary choice, so they all vote.
std::ptrdiff_t divide_by_vote(const Regression& data, Rows left, Rows right, Rows queries) {
  std::vector<std::pair<Cut, bool>> voters;  // and whether its low side is the left
  for (std::size_t column = 0; column < data.columns; ++column) {
    const auto range = [&](Rows rows) {
      return std::ranges::minmax(rows | std::views::transform([&](auto row) { return data.input(row)[column]; }));
    };
    const auto [a, b] = std::pair(range(left), range(right));
    if (a.max < b.min) voters.push_back({{column, std::midpoint(a.max, b.min)}, true});
    if (b.max < a.min) voters.push_back({{column, std::midpoint(b.max, a.min)}, false});
  }
  const auto goes_left = [&](auto query) {
    const auto says_left = [&](const auto& voter) {
      return (data.query(query)[voter.first.column] <= voter.first.threshold) == voter.second;
    };
    return (2 * std::ranges::count_if(voters, says_left)) + says_left(voters.front()) > std::ssize(voters);
  };
  return std::ranges::partition(queries, goes_left).begin() - queries.begin();
}

/// Adds each query's leaf to `sums`. `find_cut` gives nothing for rows that it cannot tell apart.
template <typename FindCut, typename Leaf>
void grow(const Regression& data, const FindCut& find_cut, const Leaf& leaf, bool vote, std::vector<double>& sums) {
  std::vector<std::uint32_t> all_rows(data.rows());
  std::vector<std::uint32_t> all_queries(data.query_count());
  std::iota(all_rows.begin(), all_rows.end(), 0);
  std::iota(all_queries.begin(), all_queries.end(), 0);
  for (std::vector<std::pair<Rows, Rows>> open{{all_rows, all_queries}}; !open.empty();) {
    const auto [rows, queries] = open.back();
    open.pop_back();
    if (queries.empty()) continue;
    const bool pure =
        std::ranges::all_of(rows, [&](auto row) { return data.targets[row] == data.targets[rows.front()]; });
    const std::optional<Cut> cut = pure ? std::nullopt : find_cut(rows);
    if (!cut) {
      const double value = leaf(rows);
      for (const auto query : queries) sums[query] += value;
      continue;
    }
    const auto divide = [&](Rows some, const std::vector<double>& values) {
      return std::ranges::partition(
                 some, [&](auto row) { return values[(row * data.columns) + cut->column] <= cut->threshold; })
                 .begin() -
             some.begin();
    };
    const auto left_rows = divide(rows, data.inputs);
    const auto left_queries = vote ? divide_by_vote(data, rows.first(left_rows), rows.subspan(left_rows), queries)
                                   : divide(queries, data.queries);
    open.insert(open.end(), {{rows.first(left_rows), queries.first(left_queries)},
                             {rows.subspan(left_rows), queries.subspan(left_queries)}});
  }
}

std::vector<double> targets_of(const Regression& data, Rows rows) {
  std::vector<double> targets;
  for (const auto row : rows) targets.push_back(data.targets[row]);
  return targets;
}

/// For each count from 1, the sum of the distances of so many first values from their median.
std::vector<double> running_deviations(const std::vector<double>& values) {
  std::priority_queue<double> lower;
  std::priority_queue<double, std::vector<double>, std::greater<>> upper;  // as many as `lower`, or one more
  double gap = 0;                                                          // the sum of `upper` less that of `lower`
  std::vector<double> result;
  const auto move = [](auto& from, auto& to) {
    const double value = from.top();
    to.push(value);
    from.pop();
    return value;
  };
  for (const double value : values) {
    const bool low = !lower.empty() && value < lower.top();
    low ? lower.push(value) : upper.push(value);
    gap += low ? -value : value;
    if (lower.size() > upper.size()) gap += 2 * move(lower, upper);
    if (upper.size() > lower.size() + 1) gap -= 2 * move(upper, lower);
    result.push_back(gap - (upper.size() > lower.size() ? upper.top() : 0));
  }
  return result;
}

}  // namespace

std::vector<double> predict_by_extra_trees(const Regression& data) {
  constexpr int trees = 175;
  Rng rng(data.seed);
  std::vector<double> least, most, thresholds, counts, sums;  // for each column
  const auto find_cut = [&](Rows rows) {
    least.assign(data.columns, INFINITY);
    most.assign(data.columns, -INFINITY);
    for (const auto row : rows) {
      const Values x = data.input(row);
      std::ranges::transform(least, x, least.begin(), [](double a, double b) { return std::min(a, b); });
      std::ranges::transform(most, x, most.begin(), [](double a, double b) { return std::max(a, b); });
    }
    thresholds = most;
    for (std::size_t column = 0; column < data.columns; ++column) {
      if (least[column] < most[column]) thresholds[column] -= (1 - rng.uniform()) * (most[column] - least[column]);
    }
    counts.assign(data.columns, 0);
    sums.assign(data.columns, 0);
    double total = 0;
    for (const auto row : rows) {
      const Values x = data.input(row);
      const double target = data.targets[row] - data.targets[rows.front()];
      total += target;
      for (std::size_t column = 0; column < data.columns; ++column) {
        const double left = x[column] <= thresholds[column] ? 1 : 0;
        counts[column] += left;
        sums[column] += left * target;
      }
    }
    std::optional<Cut> best;
    double best_gain = -1;
    for (std::size_t at = 0, start = rng.below(data.columns); at < data.columns; ++at) {  // ties go to a random column
      const std::size_t column = (start + at) % data.columns;
      if (counts[column] == 0 || counts[column] == rows.size()) continue;
      const double gain = (std::pow(sums[column], 2) / counts[column]) +
                          (std::pow(total - sums[column], 2) / (rows.size() - counts[column]));
      if (gain > best_gain * (1 + 1e-12)) std::tie(best_gain, best) = std::pair(gain, Cut{column, thresholds[column]});
    }
    return best;
  };
  std::vector<double> predictions(data.query_count());
  for (int tree = 0; tree < trees; ++tree)
    grow(data, find_cut, [&](Rows rows) { return mean(targets_of(data, rows)) / trees; }, false, predictions);
  return predictions;
}

std::vector<double> predict_by_decision_tree(const Regression& data) {
  const auto find_cut = [&](Rows rows) {
    std::optional<Cut> best;
    double least = INFINITY;
    for (std::size_t column = 0; column < data.columns; ++column) {
      const auto value = [&](auto row) { return data.input(row)[column]; };
      std::ranges::sort(rows, {}, value);
      if (value(rows.front()) == value(rows.back())) continue;
      auto targets = targets_of(data, rows);
      const auto left = running_deviations(targets);
      std::ranges::reverse(targets);
      const auto right = running_deviations(targets);
      for (std::size_t count = 1; count < rows.size(); ++count) {
        const double below = value(rows[count - 1]);
        const double gap = value(rows[count]) - below;
        const double error = left[count - 1] + right[rows.size() - count - 1];
        if (gap > 1e-9 * std::abs(below) && error < least - (1e-12 * left.back()))
          std::tie(least, best) = std::pair(error, Cut{column, below + (gap / 2)});
      }
    }
    return best;
  };
  std::vector<double> predictions(data.query_count());
  grow(data, find_cut, [&](Rows rows) { return quantile(targets_of(data, rows), 0.5); }, true, predictions);
  return predictions;
}

}  // namespace archcast::analysis
