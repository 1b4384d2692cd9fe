#include <algorithm>

#include "core/log.hpp"
#include "search/methods.hpp"

namespace archcast {
namespace {

constexpr std::size_t generation_size = 200;
constexpr std::size_t parent_count = 60;

Architecture draw(const Problem& problem, Rng& rng) {
  return {problem.space->sample(rng).ops, rng.pick(problem.resolutions)};
}

/// `parent`, with each node and the resolution taken from `donor` at this chance. It may not be valid.
Architecture mix(Architecture parent, const Architecture& donor, double chance, Rng& rng) {
  for (std::size_t node = 0; node < parent.ops.size(); ++node) {
    if (rng.uniform() < chance) parent.ops[node] = donor.ops[node];
  }
  if (rng.uniform() < std::max(chance, 0.2)) parent.resolution = donor.resolution;
  return parent;
}

/// Adds up to `count` valid architectures that the archive lacks, and says whether it found any.
bool add_new(Archive& archive, std::size_t count, const std::function<Architecture()>& propose) {
  std::set<Architecture> found;
  for (std::size_t tries = 0; found.size() < count && tries < 50 * count; ++tries) {
    Architecture architecture = propose();
    if (archive.problem().space->valid(architecture.ops) && !archive.contains(architecture))
      found.insert(std::move(architecture));
  }
  return archive.add({found.begin(), found.end()}) > 0;
}

}  // namespace

void search_randomly(Archive& archive, std::size_t budget, std::uint64_t seed) {
  Rng rng(seed);
  add_new(archive, budget, [&] { return draw(archive.problem(), rng); });
}

void search_by_evolution(Archive& archive, std::size_t budget, std::uint64_t seed) {
  const Problem& problem = archive.problem();
  search_randomly(archive, std::max<std::size_t>(budget / 10, 1), seed);
  Rng rng(mix_seed(seed, 1));
  Progress progress("evolving", budget);
  for (bool found = true; found && archive.candidates().size() < budget;) {
    std::vector<Architecture> parents;
    for (const Candidate* parent : archive.parents(parent_count)) parents.push_back(parent->architecture);
    found = add_new(archive, std::min(generation_size, budget - archive.candidates().size()), [&] {
      // With one goal the parents are in order, and the better of two is taken.
      std::size_t pick = rng.below(parents.size());
      if (problem.goals.size() == 1) pick = std::min(pick, rng.below(parents.size()));
      Architecture child = parents[pick];
      if (rng.uniform() < 0.5) child = mix(child, rng.pick(parents), 0.5, rng);
      return mix(child, draw(problem, rng), 1.5 / problem.space->nodes(), rng);
    });
    progress.update(archive.candidates().size());
  }
}

}  // namespace archcast
