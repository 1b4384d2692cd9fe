#include "eval/paired_comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/random.hpp"
#include "model/verdict.hpp"

namespace archcast::eval {
namespace {

/// The positions of the rows that have each key.
template <typename Key>
std::vector<Indices> rows_by(const std::vector<Key>& keys) {
  std::map<Key, Indices> members;
  for (std::size_t row = 0; row < keys.size(); ++row) members[keys[row]].push_back(row);
  std::vector<Indices> result;
  result.reserve(members.size());
  for (auto& entry : members) result.push_back(std::move(entry.second));
  return result;
}

/// The two metrics on a resample, which is given as the number of times that each row was drawn.
class ResampledMetrics {
 public:
  explicit ResampledMetrics(const HeldOut& rows) : rows_(rows), groups_(rows_by(rows.groups)) {
    std::erase_if(groups_, [](const Indices& group) { return group.size() < 3; });
    if (groups_.empty()) groups_ = rows_by(std::vector<int>(rows.groups.size()));
  }

  double ranking(Values predicted, const Indices& draws) const {
    double sum = 0;
    double weights = 0;
    for (const Indices& group : groups_) {
      std::vector<double> truths;
      std::vector<double> guesses;
      for (const std::size_t row : group) {
        truths.insert(truths.end(), draws[row], rows_.model.measured[row]);
        guesses.insert(guesses.end(), draws[row], predicted[row]);
      }
      if (truths.size() < 3 || std::ranges::min(truths) == std::ranges::max(truths)) continue;
      // A task that was drawn twice counts twice. Constant predictions rank no better than chance.
      const double weight = static_cast<double>(truths.size()) / group.size();
      const double tau = kendall(truths, guesses);
      sum += std::isnan(tau) ? 0 : weight * tau;
      weights += weight;
    }
    return weights > 0 ? sum / weights : unmeasured;
  }

  double error(Values predicted, const Indices& draws) const {
    double sum = 0;
    double count = 0;
    for (std::size_t row = 0; row < draws.size(); ++row) {
      const double truth = rows_.model.measured[row];
      if (rows_.logarithmic && truth == 0) continue;
      sum += draws[row] * std::abs(predicted[row] - truth) * (rows_.logarithmic ? 100 / std::abs(truth) : 1);
      count += draws[row];
    }
    return count > 0 ? sum / count : unmeasured;
  }

 private:
  const HeldOut& rows_;
  std::vector<Indices> groups_;
};

/// Percentiles of a bootstrap are too narrow for few clusters, so this uses its standard error and Student's t.
void set_interval(MetricDifference& gap, std::vector<double> differences, std::size_t clusters) {
  std::erase_if(differences, [](double value) { return std::isnan(value); });
  if (differences.empty()) return;
  const double centre = mean(differences);
  for (double& value : differences) value = (value - centre) * (value - centre);
  const double freedom = clusters - 1.0;
  const double standard_error = std::sqrt(mean(differences) * clusters / freedom);
  const double student_t = 1.96 + (2.37 / freedom) + (3.5 / (freedom * freedom));  // Its 97.5% point, to 1%.
  gap.low = gap.first - gap.second - (student_t * standard_error);
  gap.high = gap.first - gap.second + (student_t * standard_error);
}

}  // namespace

Winner MetricDifference::winner() const {
  if (!(low > 0) && !(high < 0)) return Winner::neither;
  return (low > 0) == higher_is_better ? Winner::first : Winner::second;
}

Winner PairedComparison::winner() const {
  if (ranking.winner() == Winner::neither) return error.winner();
  return error.winner() == Winner::neither || error.winner() == ranking.winner() ? ranking.winner() : Winner::neither;
}

PairedComparison compare_predictions(const HeldOut& rows, Values second, std::uint64_t seed) {
  const Values first = rows.model.predicted;
  const ResampledMetrics metrics(rows);
  const Indices once(first.size(), 1);
  PairedComparison result{
      .rows = first.size(),
      .ranking = {metrics.ranking(first, once), metrics.ranking(second, once)},
      .error = {.first = metrics.error(first, once), .second = metrics.error(second, once), .higher_is_better = false},
      .relative_error = rows.logarithmic};

  constexpr std::size_t fewest_clusters = 5;
  const std::vector<Indices> clusters = rows_by(rows.clusters);
  if (first.size() < model::fewest_rows_to_judge || clusters.size() < fewest_clusters) return result;

  std::vector<double> in_ranking;
  std::vector<double> in_error;
  Rng rng(seed);
  while (in_error.size() < std::clamp<std::size_t>(200'000 / first.size(), 30, 400)) {
    Indices draws(first.size());
    for (std::size_t count = 0; count < clusters.size(); ++count) {
      for (const std::size_t row : clusters[rng.below(clusters.size())]) ++draws[row];
    }
    in_ranking.push_back(metrics.ranking(first, draws) - metrics.ranking(second, draws));
    in_error.push_back(metrics.error(first, draws) - metrics.error(second, draws));
  }
  set_interval(result.ranking, in_ranking, clusters.size());
  set_interval(result.error, in_error, clusters.size());
  return result;
}

}  // namespace archcast::eval
