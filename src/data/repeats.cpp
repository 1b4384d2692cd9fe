#include "data/repeats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "data/frequencies.hpp"

namespace archcast::data {
namespace {

constexpr std::size_t long_table = 20;

/// A column that has another value in most rows of a long table names or describes each row. No condition does.
bool is_unique_to_rows(const Strings& cells) {
  return cells.size() >= long_table &&
         2 * std::set<std::string_view>(cells.begin(), cells.end()).size() > cells.size() + 4;
}

}  // namespace

Repeats::Repeats(const Dataset& dataset, std::size_t label)
    : values_(dataset.values[label]),
      full_accuracy_(dataset.labels[label].is_accuracy() ? dataset.labels[label].bounded_for(values_).most : INFINITY) {
  std::vector<std::pair<std::uint64_t, std::size_t>> keyed;
  for (std::size_t row = 0; row < values_.size(); ++row) {
    if (std::isnan(values_[row])) continue;
    const auto& [architecture, context] = dataset.subjects[row];
    std::uint64_t key = fingerprint(context.name(dataset.labels[label].per), fingerprint_of(architecture.choices));
    for (const double number : architecture.numbers) key = mix_seed(key, std::bit_cast<std::uint64_t>(number));
    keyed.emplace_back(key, row);
  }
  std::ranges::sort(keyed);

  // Each row is paired with the first of its repeats and with the one before it, which keeps the count linear.
  for (std::size_t first = 0, at = 1; at < keyed.size(); ++at) {
    if (keyed[at].first != keyed[first].first) first = at;
    if (at > first) pairs_.emplace_back(keyed[first].second, keyed[at].second);
    if (at > first + 1) pairs_.emplace_back(keyed[at - 1].second, keyed[at].second);
  }
}

double Repeats::gap(RowPair rows) const {
  constexpr double points = 5;
  constexpr double share = 0.35;
  const double first = values_[rows.first];
  const double second = values_[rows.second];
  return (second - first) / (std::isfinite(full_accuracy_)
                                 ? points * full_accuracy_ / 100
                                 : share * std::max(1e-300, std::midpoint(std::abs(first), std::abs(second))));
}

bool Repeats::is_steady_shift(const std::vector<RowPair>& pairs) const {
  std::vector<double> gaps;
  for (const RowPair& pair : pairs) gaps.push_back(gap(pair));
  if (gaps.size() < 5) return false;
  const double shift = mean(gaps);
  double squares = 0;
  for (const double value : gaps) squares += (value - shift) * (value - shift);
  const double standard_error = std::sqrt(squares / (gaps.size() - 1) / gaps.size());
  // A shift of under 0.4 points, or 3%, is too small to stop for.
  return std::abs(shift) > std::max(0.08, 6 * standard_error);
}

std::optional<Repeats::RowPair> Repeats::disagreement() const {
  std::vector<double> sizes;
  for (const RowPair& pair : pairs_) sizes.push_back(std::abs(gap(pair)));
  if (sizes.size() < 3 || quantile(sizes, 0.5) <= 1) return std::nullopt;
  return pairs_[std::ranges::max_element(sizes) - sizes.begin()];
}

std::optional<Repeats::RowPair> Repeats::differ_with(const Strings& cells) const {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<RowPair>> by_cells;
  std::vector<double> noise{0};
  for (auto [first, second] : pairs_) {
    if (cells[first].empty() || cells[second].empty()) continue;
    if (cells[first] > cells[second]) std::swap(first, second);
    if (cells[first] == cells[second]) {
      noise.push_back(std::abs(gap({first, second})));
    } else {
      by_cells[{cells[first], cells[second]}].emplace_back(first, second);
    }
  }
  if (by_cells.empty() || is_unique_to_rows(cells)) return std::nullopt;

  const auto size = [&](RowPair pair) { return std::abs(gap(pair)); };
  std::vector<double> sizes;
  std::vector<RowPair> all;
  for (const auto& [values, pairs] : by_cells) {
    if (is_steady_shift(pairs)) return std::ranges::max(pairs, {}, size);
    all.insert(all.end(), pairs.begin(), pairs.end());
    std::ranges::transform(pairs, std::back_inserter(sizes), size);
  }
  // In a long table, one or two such pairs are more likely failed runs and their retries.
  if (sizes.size() < 3 && cells.size() >= long_table) return std::nullopt;
  if (quantile(sizes, 0.5) > std::max(1.0, 3 * quantile(noise, 0.5))) return std::ranges::max(all, {}, size);
  return std::nullopt;
}

}  // namespace archcast::data
