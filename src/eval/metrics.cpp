#include "eval/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "core/random.hpp"

namespace archcast::eval {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

std::vector<std::size_t> count_up(std::size_t size) {
  std::vector<std::size_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// The pairs of equal items in a sorted list.
template <typename Items, typename Key>
double tied_pairs(const Items& sorted, const Key& key) {
  double pairs = 0;
  for (std::size_t at = 1, run = 0; at < sorted.size(); ++at) {
    run = key(sorted[at]) == key(sorted[at - 1]) ? run + 1 : 0;
    pairs += run;
  }
  return pairs;
}

/// Sorts by merging, and returns the number of pairs that were out of order.
double count_inversions(std::vector<double>& values) {
  double inversions = 0;
  std::vector<double> merged(values.size());
  for (std::size_t width = 1; width < values.size(); width *= 2, values.swap(merged)) {
    for (std::size_t start = 0; start < values.size(); start += 2 * width) {
      const std::size_t middle = std::min(start + width, values.size());
      const std::size_t end = std::min(middle + width, values.size());
      for (std::size_t left = start, right = middle, out = start; out < end; ++out) {
        const bool from_right = left == middle || (right < end && values[right] < values[left]);
        if (from_right) inversions += middle - left;
        merged[out] = values[from_right ? right++ : left++];
      }
    }
  }
  return inversions;
}

double regret(const ScoredRows& rows, std::size_t top, std::optional<data::Direction> direction) {
  if (rows.size() <= top || !direction) return undefined;
  const double sign = data::sign_of(direction);
  auto order = count_up(rows.size());
  std::ranges::nth_element(order, order.begin() + top, {},
                           [&](std::size_t row) { return std::pair(-sign * rows.predicted[row], row); });
  const auto merit = [&](std::size_t row) { return sign * rows.measured[row]; };
  return merit(std::ranges::max(order, {}, merit)) - merit(std::ranges::max(std::span(order).first(top), {}, merit));
}

}  // namespace

std::vector<double> ranks(Values values) {
  std::vector<std::pair<double, std::size_t>> sorted;
  sorted.reserve(values.size());
  for (const double value : values) sorted.emplace_back(value, sorted.size());
  std::ranges::sort(sorted);
  std::vector<double> result(values.size());
  for (std::size_t start = 0, end = 1; start < sorted.size(); start = end++) {
    while (end < sorted.size() && sorted[end].first == sorted[start].first) ++end;
    for (std::size_t at = start; at < end; ++at) result[sorted[at].second] = (start + end + 1) / 2.0;
  }
  return result;
}

double spearman(Values a, Values b) { return pearson(ranks(a), ranks(b)); }

double kendall(Values a, Values b) {
  std::vector<std::pair<double, double>> pairs;
  for (std::size_t row = 0; row < a.size(); ++row) pairs.emplace_back(a[row], b[row]);
  std::ranges::sort(pairs);
  std::vector<double> seconds;
  seconds.reserve(pairs.size());
  for (const auto& pair : pairs) seconds.push_back(pair.second);
  const double discordant = count_inversions(seconds);
  const double all = a.size() * (a.size() - 1.0) / 2;
  const double tied_a = tied_pairs(pairs, [](const auto& pair) { return pair.first; });
  const double tied_b = tied_pairs(seconds, std::identity());
  const double untied = all - tied_a - tied_b + tied_pairs(pairs, std::identity());
  return (untied - (2 * discordant)) / std::sqrt((all - tied_a) * (all - tied_b));
}

ScoredRows ScoredRows::of(const std::vector<double>& measured, const data::Estimates& estimates) {
  ScoredRows rows;
  for (std::size_t row = 0; row < measured.size(); ++row)
    rows.add(measured[row], estimates[row].value, estimates[row].low, estimates[row].high);
  return rows;
}

void ScoredRows::add(double truth, double value, double from, double to) {
  measured.push_back(truth);
  predicted.push_back(value);
  low.push_back(from);
  high.push_back(to);
}

ScoredRows ScoredRows::select(const std::vector<std::size_t>& rows) const {
  ScoredRows result;
  for (const auto column : {&ScoredRows::measured, &ScoredRows::predicted, &ScoredRows::low, &ScoredRows::high}) {
    if ((this->*column).empty()) continue;
    for (const std::size_t row : rows) (result.*column).push_back((this->*column)[row]);
  }
  return result;
}

Scores score(const ScoredRows& rows, std::optional<data::Direction> direction) {
  std::vector<double> errors;
  std::vector<double> relative;
  double squares = 0;
  double spread = 0;
  double close = 0;
  double covered = rows.low.empty() ? undefined : 0;
  const double centre = mean(rows.measured);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double truth = rows.measured[row];
    const double error = errors.emplace_back(std::abs(rows.predicted[row] - truth));
    if (truth != 0) relative.push_back(100 * error / std::abs(truth));
    squares += error * error;
    spread += (truth - centre) * (truth - centre);
    if (error <= 0.1 * std::abs(truth)) ++close;
    if (!rows.low.empty() && rows.low[row] <= truth && truth <= rows.high[row]) ++covered;
  }
  const auto count = static_cast<double>(rows.size());
  const auto unless_few = [&](double value) { return rows.size() < 3 ? undefined : value; };
  return {{unless_few(spearman(rows.measured, rows.predicted)), unless_few(kendall(rows.measured, rows.predicted)),
           unless_few(pearson(rows.measured, rows.predicted)),
           unless_few(spread > 0 ? 1 - (squares / spread) : undefined), mean(errors), std::sqrt(squares / count),
           mean(relative), quantile(errors, 0.5), quantile(errors, 1), close / count, regret(rows, 1, direction),
           regret(rows, 5, direction), regret(rows, 10, direction), covered / count}};
}

ScoreRange bootstrap(const ScoredRows& rows, const std::vector<std::size_t>& clusters,
                     std::optional<data::Direction> direction, std::uint64_t seed) {
  std::map<std::size_t, std::vector<std::size_t>> by_number;
  for (std::size_t row = 0; row < rows.size(); ++row) by_number[clusters[row]].push_back(row);
  std::vector<const std::vector<std::size_t>*> members;
  members.reserve(by_number.size());
  for (const auto& entry : by_number) members.push_back(&entry.second);

  // Large samples have narrow intervals, which fewer draws place well enough.
  const std::size_t draws = members.size() < 5 ? 0 : std::clamp<std::size_t>(500'000 / rows.size(), 60, 500);
  std::array<std::vector<double>, metric_names.size()> samples;
  Rng rng(seed);
  for (std::size_t draw = 0; draw < draws; ++draw) {
    std::vector<std::size_t> drawn;
    for (std::size_t count = 0; count < members.size(); ++count) {
      const auto* cluster = rng.pick(members);
      drawn.insert(drawn.end(), cluster->begin(), cluster->end());
    }
    const Scores scores = score(rows.select(drawn), direction);
    for (std::size_t metric = 0; metric < scores.size(); ++metric) {
      if (!std::isnan(scores[metric])) samples[metric].push_back(scores[metric]);
    }
  }
  ScoreRange range{};
  for (std::size_t metric = 0; metric < samples.size(); ++metric) {
    range.low[metric] = quantile(samples[metric], 0.025);
    range.high[metric] = quantile(samples[metric], 0.975);
  }
  return range;
}

}  // namespace archcast::eval
