#include "search/evolution.hpp"

#include <algorithm>
#include <cmath>

namespace archcast::search {
namespace {

constexpr std::size_t generation_size = 200;
constexpr std::size_t parent_count = 60;

space::Architecture draw(const Problem& problem, Rng& rng) {
  return {problem.subspace.repair(problem.space->sample(rng).choices, rng), space::draw_numbers(problem.grids, rng)};
}

/// `parent`, with each choice and number taken from `donor` at this chance. It may not be valid.
space::Architecture mix(space::Architecture parent, const space::Architecture& donor, double chance, Rng& rng) {
  for (std::size_t node = 0; node < parent.choices.size(); ++node) {
    if (rng.uniform() < chance) parent.choices[node] = donor.choices[node];
  }
  for (std::size_t variable = 0; variable < parent.numbers.size(); ++variable) {
    if (rng.uniform() < std::max(chance, 0.2)) parent.numbers[variable] = donor.numbers[variable];
  }
  return parent;
}

/// Moves one number a little way along its grid, which a fresh draw from a fine one would hardly ever do.
void nudge(space::Architecture& point, const space::Grids& grids, Rng& rng) {
  const std::size_t variable = rng.below(grids.size());
  const std::vector<double>& grid = grids[variable];
  const double step = rng.normal() * std::max(1.0, 0.05 * grid.size());
  const long place = std::lround(space::nearest_in(grid, point.numbers[variable]) + step);
  point.numbers[variable] = grid[std::clamp(place, 0L, std::ssize(grid) - 1)];
}

/// Adds up to `count` valid architectures that the archive lacks, and says whether it found any.
bool add_new(Archive& archive, std::size_t count, Rng& rng, const std::function<space::Architecture()>& propose) {
  std::set<space::Architecture> found;
  for (std::size_t tries = 0; found.size() < count && tries < 50 * count; ++tries) {
    std::optional<space::Architecture> point = archive.problem().space->repair(propose(), rng);
    if (point && archive.problem().admits(point->choices) && !archive.contains(*point)) found.insert(std::move(*point));
  }
  return archive.add({found.begin(), found.end()}) > 0;
}

}  // namespace

void search_randomly(Archive& archive, std::size_t budget, std::uint64_t seed) {
  Rng rng(seed);
  add_new(archive, budget, rng, [&] { return draw(archive.problem(), rng); });
}

void search_by_evolution(Archive& archive, std::size_t budget, std::uint64_t seed) {
  const Problem& problem = archive.problem();
  search_randomly(archive, std::max<std::size_t>(budget / 10, 1), seed);
  Rng rng(mix_seed(seed, 1));
  Progress progress(archive.runner(), "evolving", budget);
  for (bool found = !archive.candidates().empty(); found && archive.candidates().size() < budget;) {
    std::vector<space::Architecture> parents;
    for (const Candidate* parent : archive.parents(parent_count)) parents.push_back(parent->architecture);
    found = add_new(archive, std::min(generation_size, budget - archive.candidates().size()), rng, [&] {
      // With one goal the parents are in order, and the better of two is taken.
      std::size_t pick = rng.below(parents.size());
      if (problem.goals.size() == 1) pick = std::min(pick, rng.below(parents.size()));
      space::Architecture child = parents[pick];
      if (rng.uniform() < 0.5) child = mix(child, rng.pick(parents), 0.5, rng);
      if (problem.space->as_columns() != nullptr && !problem.grids.empty() && rng.uniform() < 0.5)
        nudge(child, problem.grids, rng);
      return mix(child, draw(problem, rng), 1.5 / problem.space->variables(), rng);
    });
    progress.update(archive.candidates().size());
  }
}

}  // namespace archcast::search
