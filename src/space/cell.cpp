#include "space/cell.hpp"

#include <algorithm>
#include <boost/graph/topological_sort.hpp>
#include <numeric>
#include <set>

#include <ranges>
#include "core/error.hpp"

namespace archcast::space {
namespace {

/// A hash for each node. Nodes with different colours cannot change places.
using Colours = std::vector<std::uint64_t>;

std::size_t distinct_count(Colours colours) {
  std::ranges::sort(colours);
  return std::ranges::unique(colours).begin() - colours.begin();
}

/// Mixes each node's colour with its neighbours' until that tells no more nodes apart (Weisfeiler and Leman, 1968).
Colours refined(const CellGraph& graph, Colours colours) {
  for (std::size_t before = 0; before < distinct_count(colours);) {
    before = distinct_count(colours);
    Colours next = colours;
    for (std::size_t node = 0; node < colours.size(); ++node) {
      // A sum does not depend on the order of the neighbours.
      std::uint64_t neighbours = 0;
      for (const std::size_t source : sources_of(graph, node)) neighbours += mix_seed(colours[source], 1);
      for (const std::size_t target : targets_of(graph, node)) neighbours += mix_seed(colours[target], 2);
      next[node] = mix_seed(colours[node], neighbours);
    }
    colours = std::move(next);
  }
  return colours;
}

/// Gives one node of the least shared colour a colour of its own. It takes the node that leads to the least set of
/// colours, so the pick does not depend on the numbering.
Colours with_one_tie_broken(const CellGraph& graph, const Colours& colours) {
  const std::multiset<std::uint64_t> all(colours.begin(), colours.end());
  const std::uint64_t shared = *std::ranges::adjacent_find(all);
  Colours best;
  std::multiset<std::uint64_t> best_colours;
  for (std::size_t node = 0; node < colours.size(); ++node) {
    if (colours[node] != shared) continue;
    Colours candidate = colours;
    candidate[node] = mix_seed(shared, 3);
    candidate = refined(graph, std::move(candidate));
    std::multiset<std::uint64_t> found(candidate.begin(), candidate.end());
    if (!best.empty() && found >= best_colours) continue;
    best = std::move(candidate);
    best_colours = std::move(found);
  }
  return best;
}

}  // namespace

Cell Cell::renumbered(const std::vector<int>& order) const {
  Cell result;
  std::vector<int> number_of(size(), -1);
  for (const int node : order) {
    number_of[node] = result.size();
    result.operations.push_back(operations[node]);
  }
  for (const auto& [from, to] : arcs) {
    if (number_of[from] >= 0 && number_of[to] >= 0) result.arcs.emplace_back(number_of[from], number_of[to]);
  }
  std::ranges::sort(result.arcs);
  result.arcs.erase(std::ranges::unique(result.arcs).begin(), result.arcs.end());
  return result;
}

std::vector<int> live_nodes(const Cell& cell) {
  const CellGraph graph = cell.graph();
  std::vector<int> order(cell.size());
  try {
    boost::topological_sort(graph, order.rbegin());
  } catch (const boost::not_a_dag&) {
    fail("its edges form a cycle");
  }
  std::vector<bool> after_input(cell.size());
  std::vector<bool> before_output(cell.size());
  for (const int node : order) {
    after_input[node] =
        cell.operations[node] == cell_input ||
        std::ranges::any_of(sources_of(graph, node), [&](auto other) -> bool { return after_input[other]; });
  }
  for (const int node : order | std::views::reverse) {
    before_output[node] =
        cell.operations[node] == cell_output ||
        std::ranges::any_of(targets_of(graph, node), [&](auto other) -> bool { return before_output[other]; });
  }
  std::erase_if(order, [&](int node) { return !after_input[node] || !before_output[node]; });
  return order;
}

Cell canonical(const Cell& cell) {
  const CellGraph graph = cell.graph();
  Colours colours = refined(graph, {cell.operations.begin(), cell.operations.end()});
  for (int round = 0; round < cell.size() && distinct_count(colours) < colours.size(); ++round)
    colours = with_one_tie_broken(graph, colours);

  std::vector<int> depth(cell.size());  // The length of the longest path to each node.
  for (int node = 0; node < cell.size(); ++node) {
    for (const std::size_t source : sources_of(graph, node)) depth[node] = std::max(depth[node], depth[source] + 1);
  }
  std::vector<int> order(cell.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int node) { return std::tuple(depth[node], cell.operations[node], colours[node]); });
  return cell.renumbered(order);
}

}  // namespace archcast::space
