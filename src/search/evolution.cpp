#include "search/evolution.hpp"

#include <algorithm>
#include <set>

#include "search/breeding.hpp"

namespace archcast::search {
namespace {

void evolve_archive(Archive& archive, std::size_t budget, Rng& rng, Progress& progress) {
  constexpr std::size_t generation_size = 200;
  constexpr std::size_t parent_count = 60;
  const Population population{.select =
                                  [&] {
                                    progress.update(archive.candidates().size());
                                    Architectures parents;
                                    if (archive.candidates().size() >= budget) return parents;
                                    for (const Candidate* parent : archive.parents(parent_count))
                                      parents.push_back(parent->architecture);
                                    return parents;
                                  },
                              .is_new = [&](const space::Architecture& one) { return !archive.contains(one); },
                              .add = [&](const Architectures& children) { archive.add(children); }};
  const auto size = [&] { return std::min(+generation_size, budget - archive.candidates().size()); };
  // Along a front, no parent is better than another.
  evolve(archive.problem(), population, size, archive.problem().goals.size() == 1, rng);
}

/// Looks at all neighbours of the best architecture that has not had its turn, over and over.
void climb(Archive& archive, std::size_t budget, Rng& rng) {
  std::set<space::Architecture> done;
  while (archive.candidates().size() < budget) {
    const auto best = archive.parents(done.size() + 1);
    const auto next =
        std::ranges::find_if(best, [&](const Candidate* one) { return done.insert(one->architecture).second; });
    constexpr std::size_t most_turns = 50;
    if (next == best.end() || done.size() > most_turns) return;
    Architectures near = neighbours(archive.problem(), (*next)->architecture, rng);
    std::erase_if(near, [&](const space::Architecture& one) { return archive.contains(one); });
    near.resize(std::min(near.size(), budget - archive.candidates().size()));
    archive.add(near);
  }
}

}  // namespace

void search_randomly(Archive& archive, std::size_t budget, std::uint64_t seed) {
  Rng rng(seed);
  const auto is_new = [&](const space::Architecture& one) { return !archive.contains(one); };
  archive.add(gather_valid(archive.problem(), budget, rng, [&] { return draw(archive.problem(), rng); }, is_new));
}

void search_by_evolution(Archive& archive, std::size_t budget, std::uint64_t seed) {
  search_randomly(archive, std::max<std::size_t>(budget / 10, 1), seed);
  improve(archive, budget, seed);
}

void improve(Archive& archive, std::size_t budget, std::uint64_t seed) {
  Rng rng(mix_seed(seed, 1));
  Progress progress(archive.runner(), "evolving", budget);
  if (archive.problem().goals.size() == 1 && archive.candidates().size() < budget) {
    evolve_archive(archive, budget - ((budget - archive.candidates().size()) / 10), rng, progress);
    climb(archive, budget, rng);
  }
  evolve_archive(archive, budget, rng, progress);
}

}  // namespace archcast::search
