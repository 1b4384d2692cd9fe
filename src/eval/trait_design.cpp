#include "eval/trait_design.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace archcast::eval {
namespace {

/// All distinct values if they are few, and otherwise evenly spaced quantiles.
std::vector<double> choose_knots(std::vector<double> values) {
  constexpr std::size_t most_knots = 7;
  std::ranges::sort(values);
  std::set<double> knots(values.begin(), values.end());
  if (knots.size() > most_knots) {
    knots.clear();
    for (std::size_t at = 0; at < most_knots; ++at) knots.insert(values[at * (values.size() - 1) / (most_knots - 1)]);
  }
  return {knots.begin(), knots.end()};
}

/// How often the trait takes each of the variable's levels.
gp::Vector level_counts(const TraitDesign::Variable& variable, const space::Trait& trait) {
  gp::Vector counts = gp::Vector::Zero(std::ssize(variable.choices) + std::ssize(variable.knots));
  for (const space::Trait::Choice& choice : trait.choices) {
    const auto found = std::ranges::find(variable.choices, choice);
    if (found != variable.choices.end()) counts[found - variable.choices.begin()] += 1;
  }
  if (!trait.number) return counts;

  const std::vector<double>& knots = variable.knots;
  const double number = std::clamp(*trait.number, knots.front(), knots.back());
  const Eigen::Index above = std::lower_bound(knots.begin() + 1, knots.end(), number) - knots.begin();
  const auto scaled = [&](double value) { return trait.logarithmic ? std::log(value) : value; };
  counts[above] = (scaled(number) - scaled(knots[above - 1])) / (scaled(knots[above]) - scaled(knots[above - 1]));
  counts[above - 1] = 1 - counts[above];
  return counts;
}

}  // namespace

std::string TraitDesign::Variable::level_name(Eigen::Index level) const {
  return knots.empty() ? choices[level].text : format_number(knots[level], 4);
}

TraitDesign::TraitDesign(const std::vector<std::vector<space::Trait>>& samples) {
  for (std::size_t trait = 0; trait < samples.front().size(); ++trait) {
    std::set<space::Trait::Choice> choices;
    std::vector<double> numbers;
    for (const std::vector<space::Trait>& sample : samples) {
      choices.insert(sample[trait].choices.begin(), sample[trait].choices.end());
      if (const std::optional<double>& number = sample[trait].number) numbers.push_back(*number);
    }
    Variable variable{.trait = trait,
                      .choices = {choices.begin(), choices.end()},
                      .knots = choose_knots(numbers),
                      .first_column = columns_};
    const Eigen::Index levels = std::ssize(variable.choices) + std::ssize(variable.knots);
    if (levels < 2) continue;

    variable.frequencies = gp::Vector::Zero(levels);
    for (const std::vector<space::Trait>& sample : samples)
      variable.frequencies += level_counts(variable, sample[trait]);
    variable.frequencies /= variable.frequencies.sum();
    columns_ += levels;
    variables_.push_back(std::move(variable));
  }
}

gp::Vector TraitDesign::row_of(const std::vector<space::Trait>& traits) const {
  gp::Vector row(columns_);
  for (const Variable& variable : variables_) {
    const gp::Vector counts = level_counts(variable, traits[variable.trait]);
    row.segment(variable.first_column, variable.levels()) = counts - (counts.sum() * variable.frequencies);
  }
  return row;
}

}  // namespace archcast::eval
