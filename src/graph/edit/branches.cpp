#include "graph/edit/branches.hpp"

#include <boost/dynamic_bitset.hpp>

#include "graph/edit/axes.hpp"

namespace archcast::graph::edit {
namespace {

/// A bit for each node, and then for each input of the model.
using NodeSet = boost::dynamic_bitset<>;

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
    for (const bool has_shortcut : {true, false}) {
      for (int at = 0; at < nodes_.size(); ++at) {
        if (nodes_[at].type != "Add" || taken_[at]) continue;
        for (const int side : {1, 0}) {
          if (!taken_[at]) try_branch(at, side, has_shortcut);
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

  void try_branch(int join, int side, bool has_shortcut) {
    const Node& sum = nodes_[join];
    const Shape& shape = observed_.shape(sum.outputs.front());
    if (observed_.shape(sum.input(0)) != shape || observed_.shape(sum.input(1)) != shape) return;
    const NodeSet own = ancestors_of(sum.input(side));
    const NodeSet other = ancestors_of(sum.input(1 - side));
    const NodeSet shortcut = other - own - taken_;
    NodeSet branch = own - other;
    if (!own.intersects(other) || !branch.intersects(layers_) || branch.intersects(taken_) ||
        shortcut.intersects(layers_) == has_shortcut)
      return;
    if (!has_shortcut) branch |= shortcut;
    Block& block = blocks_.emplace_back();
    int last_layer = nobody;
    for (int at = 0; at <= join; ++at) {
      if (!branch[at] && at != join) continue;
      block.nodes.push_back(at);
      taken_.set(at);
      if (layers_[at]) last_layer = at;
    }
    const Linear& last = observed_.layers[last_layer].value();
    for (const int axis : {last.channel_axis(), -last.channel_axis()}) {
      if (!has_shortcut || block.join != nobody || shape.size() < 2 ||
          shape[from_front(axis, shape.size())] != last.outputs())
        continue;
      block.join = join;
      block.join_position = side;
      block.join_axis = from_front(axis, shape.size());
    }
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
