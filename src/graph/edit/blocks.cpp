#include "graph/edit/blocks.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/edit/branches.hpp"
#include "graph/edit/tracing.hpp"

namespace archcast::graph::edit {
namespace {

/// A group whose layers have less of the model's MACs, such as a squeeze-and-excitation's, has nothing to give.
constexpr double least_share_of_macs = 0.002;
/// The covariance of more channels would take over 1 GiB.
constexpr int most_refitted_channels = 16'384;

std::string describe(const Node& node) { return fmt::format("{} ({})", excerpt(node.name), node.type); }

std::vector<int> layers_cut(const Group& group, Cut::Kind kind) {
  std::vector<int> nodes;
  for (const Cut& cut : group.cuts) {
    if (cut.kind == kind) nodes.push_back(cut.node);
  }
  return nodes;
}

std::vector<int> sizes_of(const Block& block) {
  std::set<int> sizes{block.full_size()};
  if (block.join != nobody) sizes.insert(0);
  if (block.groups.empty()) return {sizes.begin(), sizes.end()};
  const Group& group = block.groups.front();
  const std::vector<int> sixteenths = group.heads_per_unit > 0 ? std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13, 15}
                                                               : std::vector{1, 2, 3, 4, 6, 8, 10, 12, 14};
  for (const int share : sixteenths) sizes.insert(group.units_at(share / 16.0) * (group.size() / group.units));
  return {sizes.begin(), sizes.end()};
}

class BlockFinder {
 public:
  BlockFinder(const Observed& observed, const Variations& wanted)
      : observed_(observed), nodes_(observed.model.nodes), wanted_(wanted), block_of_(nodes_.size(), nobody) {
    for (int at = 0; at < nodes_.size(); ++at) all_macs_ += observed.macs(at);
  }

  Structure find() {
    for (Block& branch : find_branches(observed_)) {
      barriers_.insert(branch.nodes.back());
      for (const int node : std::exchange(branch.nodes, {})) block_of_[node] = static_cast<int>(found_.blocks.size());
      if (!wanted_.depth) branch.join = nobody;
      found_.blocks.push_back(std::move(branch));
    }
    const std::vector<Trace> traces = trace_groups();
    for (const Trace& trace : traces) place_group(trace);
    for (const Trace& trace : traces)
      claim(layers_cut(trace.group, Cut::Kind::layer_inputs), block_of_[first_layer(trace.group)]);
    place_other_nodes();
    for (Block& block : found_.blocks) complete(block);
    std::ranges::sort(found_.blocks, {}, [&](const Block& block) { return first_layer(block); });
    // Each block has two variables, and the resolution is one more.
    if (2 * found_.blocks.size() >= limits::variables)
      fail("it has {} blocks, and the limit is {}", found_.blocks.size(), (limits::variables - 1) / 2);
    note_other_operators();
    return std::move(found_);
  }

 private:
  static int first_layer(const Group& group) { return layers_cut(group, Cut::Kind::layer_outputs).front(); }
  int first_layer(const Block& block) const {
    return *std::ranges::find_if(block.nodes, [&](int node) { return observed_.layers[node].has_value(); });
  }

  double macs_of(const Group& group) const {
    double macs = 0;
    for (const Cut& cut : group.cuts) macs += observed_.macs(cut.node);
    return macs;
  }

  std::vector<Trace> trace_groups() {
    std::vector<Trace> traces;
    std::set<std::pair<int, Cut::Kind>> claimed;
    for (int layer = 0; layer < nodes_.size(); ++layer) {
      if (!observed_.is_layer(layer) || observed_.layers[layer]->groups > 1 ||
          claimed.contains({layer, Cut::Kind::layer_inputs}))
        continue;
      Trace trace = trace_inputs(observed_, layer, barriers_);
      Group& group = trace.group;
      if (trace.obstacle != nobody) obstacles_[layer] = trace.obstacle;
      if (layers_cut(group, Cut::Kind::layer_outputs).empty() || macs_of(group) < least_share_of_macs * all_macs_)
        continue;
      const auto is_refused = [&](const Cut& cut) {
        // A layer that has only some of the units, as behind a concatenation, might be left with none.
        const bool may_vanish = std::ranges::count(cut.units, nobody) == 0 &&
                                std::set(cut.units.begin(), cut.units.end()).size() < group.units;
        return may_vanish || claimed.contains({cut.node, cut.kind}) ||
               (cut.kind == Cut::Kind::layer_inputs && cut.units.size() > most_refitted_channels);
      };
      if (std::ranges::any_of(group.cuts, is_refused)) continue;
      for (const Cut& cut : group.cuts) claimed.insert({cut.node, cut.kind});
      std::vector<int> readers = layers_cut(group, Cut::Kind::layer_inputs);
      // A layer behind a concatenation reads only some of the units.
      std::erase_if(
          readers, [&](int reader) { return observed_.layers[reader]->inputs() != observed_.layers[layer]->inputs(); });
      group.main_layer = std::ranges::max(readers, {}, [&](int reader) { return observed_.macs(reader); });
      traces.push_back(std::move(trace));
    }
    return traces;
  }

  void claim(const std::vector<int>& nodes, int block) {
    for (const int node : nodes) {
      if (block_of_[node] == nobody) block_of_[node] = block;
    }
  }

  int block_for(int layer) {
    if (block_of_[layer] == nobody) {
      block_of_[layer] = static_cast<int>(found_.blocks.size());
      found_.blocks.emplace_back();
    }
    return block_of_[layer];
  }

  /// It belongs to the block of the layers that give its channels. Outside a branch, they start one.
  void place_group(const Trace& trace) {
    const int block = block_for(first_layer(trace.group));
    claim(layers_cut(trace.group, Cut::Kind::layer_outputs), block);
    if (trace.group.heads_per_unit > 0 ? wanted_.heads : wanted_.width)
      found_.blocks[block].groups.push_back(trace.group);
  }

  /// A layer starts a block, and any other node goes with the last of those that it reads.
  void place_other_nodes() {
    int tables = nobody;
    for (int at = 0; at < nodes_.size(); ++at) {
      if (observed_.layers[at] && !observed_.is_layer(at))
        block_of_[at] = tables == nobody ? tables = block_for(at) : tables;
      if (observed_.is_layer(at)) block_for(at);
      int latest = nobody;
      for (const std::string& input : nodes_[at].inputs) latest = std::max(latest, observed_.wiring.producer(input));
      if (latest != nobody) claim({at}, block_of_[latest]);
      if (block_of_[at] != nobody) found_.blocks[block_of_[at]].nodes.push_back(at);
    }
  }

  void complete(Block& block) {
    block.name = nodes_[first_layer(block)].name;
    std::ranges::stable_sort(block.groups, std::greater(), &Group::heads_per_unit);
    block.sizes = sizes_of(block);
    block.precisions = {Precision::float32};
    if (wanted_.precision) block.precisions.push_back(Precision::int8);
    const auto is_dense = [&](int node) {
      return observed_.is_layer(node) && !observed_.layers[node]->is_convolution();
    };
    const auto is_cached = [&](const std::string& output) {
      return is_cache(observed_.model, observed_.wiring, output);
    };
    if (wanted_.precision && std::ranges::any_of(block.nodes, is_dense) &&
        std::ranges::any_of(observed_.model.outputs, is_cached))
      block.precisions.push_back(Precision::int4);

    std::vector<int> layers = block.nodes;
    std::erase_if(layers, [&](int node) { return !observed_.is_layer(node); });
    if (block.groups.empty() && wanted_.width && wanted_.heads && layers.size() > 1 &&
        obstacles_.contains(layers.back()))
      found_.obstacles.push_back(
          {"the width of " + excerpt(block.name), fmt::format("its channels pass through {}, which needs them all",
                                                              describe(nodes_[obstacles_.at(layers.back())]))});
  }

  /// Nodes that hold weights, or other nodes, and are no layers.
  void note_other_operators() {
    std::map<std::string, std::size_t> counts;
    for (int at = 0; at < nodes_.size(); ++at) {
      const auto is_matrix = [&](const std::string& name) {
        const auto found = observed_.model.constants.find(name);
        return found != observed_.model.constants.end() && is_real(found->second.type) &&
               std::ranges::count_if(found->second.shape, [](std::int64_t size) { return size > 1; }) > 1;
      };
      const bool multiplies =
          !nodes_[at].is_any_of({"Add", "Mul", "Slice", "Transpose", "Expand", "Reshape", "Shape", "Concat", "Where"});
      if (!observed_.layers[at] &&
          (!nodes_[at].captured.empty() || (multiplies && std::ranges::any_of(nodes_[at].inputs, is_matrix))))
        ++counts[nodes_[at].type];
    }
    for (const auto& [type, count] : counts)
      found_.obstacles.push_back({count_of(count, type + " node"),
                                  "only float32 weights of MatMul, Gemm, Conv and Gather are varied, and none within a "
                                  "loop or an If. If an optimiser has fused them, shrink the file from before that"});
  }

  const Observed& observed_;
  const std::vector<Node>& nodes_;
  Variations wanted_;
  double all_macs_ = 0;
  std::vector<int> block_of_;     ///< For each node.
  std::set<int> barriers_;        ///< The sums of the residual stream, whose width stays.
  std::map<int, int> obstacles_;  ///< By layer, the node that keeps its inputs from being cut.
  Structure found_;
};

}  // namespace

Variations Variations::only(const Strings& names) {
  const Strings known{"depth", "width", "heads", "precision", "resolution"};
  for (const std::string& name : names) {
    if (!position(known, name))
      fail("{} takes {}, and not {}{}", option_name("only"), listing(known), excerpt(name), did_you_mean(name, known));
  }
  const auto has = [&](std::size_t kind) { return names.empty() || position(names, known[kind]).has_value(); };
  return {has(0), has(1), has(2), has(3), has(4)};
}

Structure find_blocks(const Observed& observed, const Variations& wanted) {
  return BlockFinder(observed, wanted).find();
}

}  // namespace archcast::graph::edit
