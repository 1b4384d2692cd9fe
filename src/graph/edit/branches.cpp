#include "graph/edit/branches.hpp"

#include <boost/dynamic_bitset.hpp>

#include "graph/edit/axes.hpp"

namespace archcast::graph::edit {
namespace {

/// A bit for each node, and then for each input of the model.
using NodeSet = boost::dynamic_bitset<>;

/// What a branch is added to: its own input, or other layers' result.
enum class Shortcut : std::uint8_t { identity, projection };

class BranchFinder {
 public:
  explicit BranchFinder(const Observed& observed)
      : observed_(observed),
        nodes_(observed.model.nodes),
        layers_(nodes_.size() + observed.model.inputs.size()),
        taken_(layers_) {
    for (int at = 0; at < nodes_.size(); ++at) {
      NodeSet own(layers_.size());
      for (const std::string& input : nodes_[at].inputs) {
        if (!reads_only_sizes(nodes_[at])) own |= ancestors_of(input);
      }
      // What is computed from constants alone may be shared by all blocks, and belongs to none.
      ancestors_.push_back(own.set(at, own.any()));
      layers_[at] = observed.is_layer(at);
    }
  }

  std::vector<Block> find() {
    for (const Shortcut kind : {Shortcut::identity, Shortcut::projection}) {
      for (int at = 0; at < nodes_.size(); ++at) {
        if (nodes_[at].type != "Add" || taken_[at]) continue;
        for (const int side : {1, 0}) {
          if (!taken_[at]) try_branch(at, side, kind);
        }
      }
    }
    return std::move(blocks_);
  }

 private:
  NodeSet ancestors_of(const std::string& tensor) const {
    if (const int producer = observed_.wiring.producer(tensor); producer != nobody) return ancestors_[producer];
    NodeSet own(layers_.size());
    if (const auto input = position(observed_.model.inputs, tensor)) own.set(nodes_.size() + *input);
    return own;
  }

  void try_branch(int join, int side, Shortcut kind) {
    const Node& sum = nodes_[join];
    const Shape& shape = observed_.shape(sum.outputs.front());
    if (observed_.shape(sum.input(0)) != shape || observed_.shape(sum.input(1)) != shape) return;
    const NodeSet own = ancestors_of(sum.input(side));
    const NodeSet other = ancestors_of(sum.input(1 - side));
    const NodeSet shortcut = other - own - taken_;
    NodeSet branch = own - other;
    if (!own.intersects(other) || !branch.intersects(layers_) || branch.intersects(taken_) ||
        shortcut.intersects(layers_) != (kind == Shortcut::projection))
      return;
    if (kind == Shortcut::projection) branch |= shortcut;
    Block& block = blocks_.emplace_back();
    int last_layer = nobody;
    for (int at = 0; at <= join; ++at) {
      if (!branch[at] && at != join) continue;
      block.nodes.push_back(at);
      taken_.set(at);
      if (layers_[at]) last_layer = at;
    }
    const int axis = channel_axis_after(last_layer, block.nodes);
    if (kind == Shortcut::projection || shape.size() < 2 || axis >= shape.size() ||
        shape[axis] != observed_.layers[last_layer].value().outputs())
      return;
    block.join = join;
    block.join_position = side;
    block.join_axis = axis;
  }

  /// Where the layer's channels are at the end of the branch. That may move them, as ConvNeXt's does from last to
  /// second.
  int channel_axis_after(int layer, const std::vector<int>& branch) const {
    std::string tensor = nodes_[layer].outputs.front();
    int axis = from_front(observed_.layers[layer].value().channel_axis(), observed_.shape(tensor).size());
    for (const int at : branch) {
      const Node& node = nodes_[at];
      if (!position(node.inputs, tensor) || reads_only_sizes(node)) continue;
      const bool is_last = axis + 1 == observed_.shape(tensor).size();
      tensor = node.outputs.front();
      if (node.type == "Transpose") {
        const std::vector<int> sources = map_axes(observed_, node).value().front();
        axis = static_cast<int>(std::ranges::find(sources, axis) - sources.begin());
      } else if (is_last) {
        axis = from_front(-1, observed_.shape(tensor).size());
      }
    }
    return axis;
  }

  const Observed& observed_;
  const std::vector<Node>& nodes_;
  NodeSet layers_;
  NodeSet taken_;
  std::vector<NodeSet> ancestors_;  ///< For each node, those whose values it depends on, with itself.
  std::vector<Block> blocks_;
};

}  // namespace

std::vector<Block> find_branches(const Observed& observed) { return BranchFinder(observed).find(); }

}  // namespace archcast::graph::edit
