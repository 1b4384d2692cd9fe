#include "search/breeding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace archcast::search {
namespace {

/// `parent`, with each choice and number taken from `donor` at this chance.
space::Architecture mix(space::Architecture parent, const space::Architecture& donor, double chance, Rng& rng) {
  for (std::size_t node = 0; node < parent.choices.size(); ++node) {
    if (rng.uniform() < chance) parent.choices[node] = donor.choices[node];
  }
  for (std::size_t variable = 0; variable < parent.numbers.size(); ++variable) {
    if (rng.uniform() < std::max(chance, 0.2)) parent.numbers[variable] = donor.numbers[variable];
  }
  return parent;
}

double moved_along(const std::vector<double>& grid, double value, double steps) {
  return grid[std::clamp(std::lround(space::nearest_in(grid, value) + steps), 0L, std::ssize(grid) - 1)];
}

/// Moves about half of the numbers a little way, which fresh draws from fine grids would hardly ever do.
space::Architecture nudge(space::Architecture point, const space::Grids& grids, Rng& rng) {
  const double reach = 0.2 * std::pow(0.02, rng.uniform());  // From a fifth of a grid down to a fiftieth of that.
  for (std::size_t variable = 0; variable < grids.size(); ++variable) {
    const double steps = rng.normal() * std::max(1.0, reach * grids[variable].size());
    if (rng.uniform() < 0.5) point.numbers[variable] = moved_along(grids[variable], point.numbers[variable], steps);
  }
  return point;
}

/// A mutation of `parent`, which is crossed with `mate` half of the time. It may need repair.
space::Architecture breed(const Problem& problem, space::Architecture parent, const space::Architecture& mate,
                          Rng& rng) {
  if (std::ranges::any_of(problem.space->numbers(), &space::NumberVariable::continuous) && rng.uniform() < 0.5)
    return nudge(std::move(parent), problem.grids, rng);
  if (rng.uniform() < 0.5) parent = mix(parent, mate, 0.5, rng);
  return mix(parent, draw(problem, rng), 1.5 / problem.space->variables(), rng);
}

}  // namespace

space::Architecture draw(const Problem& problem, Rng& rng) {
  return {problem.subspace.repair(problem.space->sample(rng).choices, rng), space::draw_numbers(problem.grids, rng)};
}

void evolve(const Problem& problem, const Population& population, const std::function<std::size_t()>& size,
            bool tournament, Rng& rng) {
  for (Architectures parents = population.select(); !parents.empty(); parents = population.select()) {
    const auto child = [&] {
      std::size_t pick = rng.below(parents.size());
      if (tournament) pick = std::min(pick, rng.below(parents.size()));
      return breed(problem, parents[pick], rng.pick(parents), rng);
    };
    const Architectures children = gather_valid(problem, size(), rng, child, population.is_new);
    if (children.empty()) return;
    population.add(children);
  }
}

Architectures neighbours(const Problem& problem, const space::Architecture& architecture, Rng& rng) {
  Architectures found;
  const auto add = [&](space::Architecture point) {
    auto valid = problem.space->repair(std::move(point), rng);
    if (valid && *valid != architecture && problem.admits(valid->choices)) found.push_back(std::move(*valid));
  };
  for (std::size_t variable = 0; variable < architecture.choices.size(); ++variable) {
    for (const std::int16_t choice : problem.space->shape().choices[variable]) {
      space::Architecture point = architecture;
      point.choices[variable] = choice;
      add(std::move(point));
    }
  }
  for (std::size_t variable = 0; variable < problem.grids.size(); ++variable) {
    for (const double steps : {-1.0, 1.0}) {
      space::Architecture point = architecture;
      point.numbers[variable] = moved_along(problem.grids[variable], point.numbers[variable], steps);
      add(std::move(point));
    }
  }
  return found;
}

Architectures midpoints(const Problem& problem, const Architectures& best, Rng& rng) {
  Architectures found;
  for (std::size_t variable = 0; variable < problem.grids.size() && !best.empty(); ++variable) {
    const space::NumberVariable& range = problem.space->numbers()[variable];
    if (!range.continuous) continue;
    const double own = best.front().numbers[variable];
    const auto position = [&](double number) {
      return static_cast<int>(space::nearest_in(problem.grids[variable], number));
    };
    for (const space::Architecture& other : best) {
      const double near = other.numbers[variable];
      if (near == own || std::abs(position(near) - position(own)) > 1) continue;
      space::Architecture point = best.front();
      constexpr int digits = 12;
      const double middle = Value::rounded(std::midpoint(own, near), digits).as_double();
      point.numbers[variable] = std::clamp(range.integer ? std::floor(middle) : middle, range.least, range.most);
      auto valid = problem.space->repair(std::move(point), rng);
      if (valid && problem.admits(valid->choices)) found.push_back(std::move(*valid));
    }
  }
  return found;
}

Architectures gather_valid(const Problem& problem, std::size_t count, Rng& rng,
                           const std::function<space::Architecture()>& propose,
                           const std::function<bool(const space::Architecture&)>& is_wanted) {
  Architectures found;
  std::set<space::Architecture> seen;
  // So many proposals in a row bring nothing new only if hardly anything is left.
  constexpr int patience = 1000;
  for (int misses = 0; found.size() < count && misses < patience; ++misses) {
    std::optional<space::Architecture> point = problem.space->repair(propose(), rng);
    if (!point || !problem.admits(point->choices) || !seen.insert(*point).second || !is_wanted(*point)) continue;
    found.push_back(std::move(*point));
    misses = 0;
  }
  return found;
}

}  // namespace archcast::search
