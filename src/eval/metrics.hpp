#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "data/estimate.hpp"
#include "data/label_spec.hpp"

namespace archcast::eval {

/// From 1, with ties sharing their mean rank.
std::vector<double> ranks(Values values);

/// Correlations are NaN when either side is constant.

double spearman(Values a, Values b);
/// Kendall's τ-b, in O(n log n).
double kendall(Values a, Values b);

/// Predictions beside measurements. A model without intervals leaves `low` and `high` empty.
struct ScoredRows {
  std::vector<double> measured;
  std::vector<double> predicted;
  std::vector<double> low;
  std::vector<double> high;

  static ScoredRows of(const std::vector<double>& measured, const data::Estimates& estimates);

  std::size_t size() const { return measured.size(); }
  void add(double truth, double value, double from, double to);
  ScoredRows select(const std::vector<std::size_t>& rows) const;
};

enum class Metric : std::uint8_t {
  spearman,
  kendall,
  pearson,
  r2,
  mae,
  rmse,
  mape,
  median_error,
  max_error,
  within_10,
  regret_top1,
  regret_top5,
  regret_top10,
  coverage
};

struct MetricName {
  std::string_view key;
  std::string_view title;
};
inline constexpr std::array<MetricName, 14> metric_names{{{"spearman", "Spearman"},
                                                          {"kendall", "Kendall τ-b"},
                                                          {"pearson", "Pearson"},
                                                          {"r2", "R²"},
                                                          {"mae", "MAE"},
                                                          {"rmse", "RMSE"},
                                                          {"mape", "MAPE %"},
                                                          {"median_error", "Median error"},
                                                          {"max_error", "Maximum error"},
                                                          {"within_10", "Within ±10%"},
                                                          {"regret_top1", "Top-1 regret"},
                                                          {"regret_top5", "Top-5 regret"},
                                                          {"regret_top10", "Top-10 regret"},
                                                          {"coverage", "90% coverage"}}};

/// A value for each Metric. NaN where it is not defined.
struct Scores : std::array<double, metric_names.size()> {
  double of(Metric metric) const { return (*this)[static_cast<std::size_t>(metric)]; }
};

/// Top-k regret is how far the best of the k best predicted falls short of the best of all, in the label's unit.
Scores score(const ScoredRows& rows, std::optional<data::Direction> direction);

struct ScoreRange {
  Scores low;
  Scores high;
};

/// 95% percentile intervals. Rows with the same number in `clusters` are drawn together, as they are not independent.
ScoreRange bootstrap(const ScoredRows& rows, const std::vector<std::size_t>& clusters,
                     std::optional<data::Direction> direction, std::uint64_t seed);

}  // namespace archcast::eval
