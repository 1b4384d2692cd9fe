#include "space/path_features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace archcast::space {
namespace {

using Floats = std::vector<float>;

/// Works out one cell's features, a few groups at a time. Node 0 is the input, and the last node is the output.
class CellWalker {
 public:
  CellWalker(const Cell& cell, int operations, int max_nodes)
      : cell_(cell), graph_(cell.graph()), operations_(operations), max_nodes_(max_nodes), output_(cell.size() - 1) {}

  Floats features;

  void add_counts() {
    add_by_operation([](int /*node*/) { return 1; });
    add({static_cast<float>(cell_.size() - cell_ends), static_cast<float>(cell_.arcs.size())});
  }

  /// For each set: the number of paths that keep to its operations, the shortest, and the longest. Then, over all
  /// paths: how many there are of each length, and their mean length.
  void add_path_lengths(const std::vector<std::vector<bool>>& sets) {
    Floats counts;
    Floats shortest;
    Floats longest;
    Floats by_length;
    for (const std::vector<bool>& set : sets) {
      by_length = paths_by_length(set);
      counts.push_back(std::log1p(std::reduce(by_length.begin(), by_length.end())));
      const auto exists = [](float paths) { return paths > 0; };
      shortest.push_back(std::ranges::find_if(by_length, exists) - by_length.begin());
      longest.push_back(by_length.rend() - std::ranges::find_if(by_length.rbegin(), by_length.rend(), exists));
    }
    float total_length = 0;
    for (int length = 0; length < by_length.size(); ++length) total_length += length * by_length[length];
    for (const Floats& group : {counts, shortest, longest, by_length}) add(group);
    add({total_length / std::reduce(by_length.begin(), by_length.end())});
  }

  /// What the input feeds and what feeds the output, whether an edge joins those two, and the paths through one node.
  void add_ends() {
    const auto fed = static_cast<float>(boost::out_degree(0, graph_));
    add_by_operation([&](int node) { return has_arc(0, node); });
    add_by_operation([&](int node) { return has_arc(node, output_); });
    add({fed, static_cast<float>(boost::in_degree(output_, graph_)), has_arc(0, output_)});
    add_by_operation([&](int node) { return has_arc(0, node) * has_arc(node, output_); });
    add_by_operation([&](int node) { return has_arc(0, node) / fed; });
  }

  void add_pairs() {
    Floats pairs(operations_ * operations_);
    for (const auto& [from, to] : cell_.arcs) {
      if (from != 0 && to != output_) ++pairs[(operation_of(from) * operations_) + operation_of(to)];
    }
    add(pairs);
  }

  /// How often each operation lies on a path: on average, at the least, and at the most.
  void add_counts_along_paths() {
    Floats from_input(cell_.size());
    from_input.front() = 1;
    for (const auto& [from, to] : cell_.arcs) from_input[to] += from_input[from];
    const Floats to_output = spread_from_output([](int /*node*/) { return 1.0F; });
    add_by_operation([&](int node) { return from_input[node] * to_output[node] / from_input.back(); });

    for (const bool most : {false, true}) {
      for (int operation = 0; operation < operations_; ++operation) {
        Floats extreme(cell_.size(), most ? 0 : INFINITY);
        extreme.front() = 0;
        for (const auto& [from, to] : cell_.arcs) {
          const float count = extreme[from] + (operation_of(to) == operation ? 1.0F : 0.0F);
          extreme[to] = most ? std::max(extreme[to], count) : std::min(extreme[to], count);
        }
        add({extreme.back()});
      }
    }
  }

  /// Where the output concatenates its inputs, they share its channels, and a node's work goes with its share squared.
  void add_widths(const Floats& weights) {
    const float share = 1 / std::max(1.0F, boost::in_degree(output_, graph_) - has_arc(0, output_));
    add_by_operation([&](int node) { return has_arc(node, output_) * share; });
    const Floats work = by_operation([&](int /*node*/) { return share * share; });
    for (const float amount : work) add({std::log(PathFeatures::least_work + amount)});
    if (weights.empty()) return;
    const float direct = has_arc(0, output_);
    const float projections = ((boost::out_degree(0, graph_) - direct) * share) + direct;
    add({std::log(std::inner_product(work.begin(), work.end(), weights.begin(), PathFeatures::least_size) +
                  (PathFeatures::projection_weight * projections))});
  }

  /// A walk goes back from the output, along a random edge at each node. Its chance of passing a node is that node's
  /// part in the output if every node averaged its inputs.
  void add_walk() {
    const auto chance_of_edge = [&](int node) { return 1.0F / boost::in_degree(node, graph_); };
    const Floats visits = spread_from_output(chance_of_edge);
    add_by_operation([&](int node) { return visits[node]; });
    add({std::reduce(visits.begin() + 1, visits.end() - 1)});
    add_by_operation([&](int node) { return visits[node] * has_arc(0, node) * chance_of_edge(node); });
  }

 private:
  /// Negative for the input and the output.
  int operation_of(int node) const { return cell_.operations[node] - cell_ends; }
  float has_arc(int from, int to) const { return boost::edge(from, to, graph_).second ? 1 : 0; }

  void add(const Floats& values) { features.insert(features.end(), values.begin(), values.end()); }

  /// For each operation, the sum of `amount` over its nodes.
  template <typename Amount>
  Floats by_operation(const Amount& amount) const {
    Floats sums(operations_);
    for (int node = 1; node < output_; ++node) sums[operation_of(node)] += amount(node);
    return sums;
  }
  template <typename Amount>
  void add_by_operation(const Amount& amount) {
    add(by_operation(amount));
  }

  /// The output starts with 1, and each node gives every source its own amount times `factor` of itself.
  template <typename Factor>
  Floats spread_from_output(const Factor& factor) const {
    Floats amounts(cell_.size());
    amounts.back() = 1;
    for (int node = output_; node > 0; --node) {
      for (const std::size_t source : sources_of(graph_, node)) amounts[source] += amounts[node] * factor(node);
    }
    return amounts;
  }

  /// The paths whose operations are all in the set, by their number of inner nodes.
  Floats paths_by_length(const std::vector<bool>& set) const {
    const int lengths = max_nodes_ - 1;
    Floats paths(cell_.size() * lengths);  // [node, length]
    paths.front() = 1;
    for (int node = 1; node <= output_; ++node) {
      if (node != output_ && !set[operation_of(node)]) continue;
      const int step = node == output_ ? 0 : 1;
      for (const std::size_t source : sources_of(graph_, node)) {
        for (int length = step; length < lengths; ++length)
          paths[(node * lengths) + length] += paths[(source * lengths) + length - step];
      }
    }
    return {paths.end() - lengths, paths.end()};
  }

  const Cell& cell_;
  CellGraph graph_;
  int operations_;
  int max_nodes_;
  int output_;
};

std::vector<std::vector<bool>> sets_of_operations(int operations) {
  constexpr int most_for_all_sets = 4;
  std::vector<std::vector<bool>> sets;
  if (operations <= most_for_all_sets) {
    for (int members = 1; members < 1 << operations; ++members) {
      std::vector<bool>& set = sets.emplace_back();
      for (int bit = 0; bit < operations; ++bit) set.push_back((members >> bit & 1) != 0);
    }
    return sets;
  }
  for (const bool alone : {true, false}) {
    for (int operation = 0; operation < operations; ++operation)
      sets.emplace_back(operations, !alone)[operation] = alone;
  }
  sets.emplace_back(operations, true);
  return sets;
}

}  // namespace

PathFeatures::PathFeatures(int operations, int max_nodes, std::vector<float> weights)
    : operations_(operations),
      max_nodes_(max_nodes),
      weights_(std::move(weights)),
      sets_(sets_of_operations(operations)) {
  const int sets = static_cast<int>(sets_.size());
  groups_ = {{"counts", operations + 2},
             {"paths", sets},
             {"shortest path", sets},
             {"longest path", sets},
             {"paths by length", max_nodes - 1},
             {"mean path length", 1},
             {"degrees of the ends", (2 * operations) + 2},
             {"direct edge", 1},
             {"paths through one node", operations},
             {"shares of the input", operations},
             {"pairs", counts_pairs() ? operations * operations : 0},
             {"mean on a path", operations},
             {"fewest on a path", operations},
             {"most on a path", operations},
             {"shares of the output", operations},
             {"work", operations},
             {"size", weights_.empty() ? 0 : 1},
             {"walk", operations + 1},
             {"end of the walk", operations}};
  std::erase_if(groups_, [](const FeatureGroup& group) { return group.size == 0; });
}

std::vector<float> PathFeatures::compute(const Cell& cell) const {
  CellWalker walker(cell, operations_, max_nodes_);
  walker.add_counts();
  walker.add_path_lengths(sets_);
  walker.add_ends();
  if (counts_pairs()) walker.add_pairs();
  walker.add_counts_along_paths();
  walker.add_widths(weights_);
  walker.add_walk();
  return std::move(walker.features);
}

}  // namespace archcast::space
