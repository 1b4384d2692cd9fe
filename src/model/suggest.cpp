#include "model/suggest.hpp"

#include <algorithm>
#include <set>

#include "model/operators/fitting.hpp"
#include "model/operators/suggesting.hpp"
#include "model/transfer.hpp"

namespace archcast::model {

std::vector<space::Architecture> suggest(const Predictor& predictor, const data::LabelSpec& label,
                                         const std::vector<space::Architecture>& candidates,
                                         const std::vector<space::Architecture>& measured, int count,
                                         std::uint64_t seed, const Runner& runner) {
  std::vector<space::Architecture> all = measured;
  std::set<space::Architecture> seen(measured.begin(), measured.end());
  std::ranges::copy_if(candidates, std::back_inserter(all),
                       [&](const space::Architecture& one) { return seen.insert(one).second; });
  if (const std::size_t open = all.size() - measured.size(); open < count)
    fail("{} are asked for, but only {} not been measured", count,
         count_of(open, "candidate") + (open == 1 ? " has" : " have"));

  const auto choose = [&] {
    const space::Space& space = *predictor.space;
    if (!space.has_points() || (space.is_timed_by_graphs() && !rate_outputs(predictor, label.name).empty())) {
      std::vector<space::Architecture> networks = all;
      space.prepare_graphs(all, runner);
      for (space::Architecture& network : networks) network.graph = space.graph_of(network);
      return most_informative_networks(operator_sources(predictor, label), networks, measured.size(), count);
    }
    return Transfer(predictor, label, {.seed = seed}, runner).most_informative(all, measured.size(), count);
  };
  std::vector<space::Architecture> picks;
  for (const std::size_t row : choose()) picks.push_back(all[row]);
  return picks;
}

}  // namespace archcast::model
