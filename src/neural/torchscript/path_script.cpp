#include "neural/torchscript/path_script.hpp"

namespace archcast::neural {
namespace {

/// A batch of cells as matrices. Its methods add the same features, in the same order, as those of CellWalker do.
/// An amount for each node is a row [batch, 1, nodes], and a feature group is [batch, 1, size].
class CellMatrices {
 public:
  CellMatrices(const Tensor& nodes, const Tensor& adjacency)
      : size_(nodes.size(1)),
        arcs_(adjacency),
        reversed_(adjacency.transpose(1, 2)),
        operations_(nodes.slice(2, space::cell_ends)),
        inner_(operations_.sum(2).unsqueeze(1)),
        input_(nodes.select(2, space::cell_input).unsqueeze(1)),
        output_(nodes.select(2, space::cell_output).unsqueeze(1)),
        fed_(input_.matmul(arcs_)),
        feeding_(output_.matmul(reversed_)),
        direct_(total(fed_ * output_)) {}

  std::vector<Tensor> features;

  void add_counts() { add({by_operation(inner_), total(inner_), total(arcs_.sum(1, true))}); }

  void add_path_lengths(const Tensor& sets) {
    const Tensor allowed = operations_.matmul(sets).transpose(1, 2);  // [batch, sets, nodes]
    Tensor ends = input_ + torch::zeros_like(allowed);  // The paths of the current length that end at each node.
    std::vector<Tensor> counts;
    for (std::int64_t length = 0; length < size_ - 1; ++length) {
      counts.push_back(total(ends * feeding_));
      ends = ends.matmul(arcs_) * allowed;
    }
    const Tensor by_length = torch::cat(counts, 2).transpose(1, 2);  // [batch, lengths, sets]
    const Tensor exists = by_length.clamp_max(1);
    const Tensor lengths_from_one = torch::ones_like(by_length).cumsum(1);
    const Tensor all_paths = by_length.sum(1, true);
    const Tensor mean_length = (by_length * (lengths_from_one - 1)).sum(1, true).slice(2, -1) / all_paths.slice(2, -1);
    add({all_paths.log1p(), (1 - exists.cumsum(1).clamp_max(1)).sum(1, true), (exists * lengths_from_one).amax(1, true),
         by_length.slice(2, -1).transpose(1, 2), mean_length});
  }

  void add_ends() {
    add({by_operation(fed_), by_operation(feeding_), total(fed_), total(feeding_), direct_,
         by_operation(fed_ * feeding_), by_operation(fed_ / total(fed_))});
  }

  void add_pairs() { add({operations_.transpose(1, 2).matmul(arcs_).matmul(operations_).flatten(1).unsqueeze(1)}); }

  void add_counts_along_paths() {
    const Tensor from_input = spread(input_, arcs_);
    add({by_operation(from_input * spread(output_, reversed_) / total(from_input * output_)),
         -most_along_a_path(-operations_), most_along_a_path(operations_)});
  }

  void add_widths(const Tensor& weights) {
    using Constants = space::PathFeatures;
    const Tensor share = (total(feeding_) - direct_).clamp_min(1).reciprocal();
    const Tensor work = by_operation(inner_ * share.square());
    add({by_operation(feeding_ * share), (work + Constants::least_work).log()});
    if (!weights.defined()) return;
    const Tensor projections = ((total(fed_) - direct_) * share) + direct_;
    add({(total(work * weights) + Constants::least_size + (Constants::projection_weight * projections)).log()});
  }

  void add_walk() {
    const Tensor chance_of_edge = arcs_.sum(1, true).clamp_min(1).reciprocal();
    const Tensor visits = spread(output_, (arcs_ * chance_of_edge).transpose(1, 2));
    add({by_operation(visits), total(visits * inner_), by_operation(visits * fed_ * chance_of_edge)});
  }

 private:
  void add(std::initializer_list<Tensor> groups) { features.insert(features.end(), groups); }
  static Tensor total(const Tensor& amounts) { return amounts.sum(2, true); }
  Tensor by_operation(const Tensor& amounts) const { return amounts.matmul(operations_); }

  /// What each node gets when amounts flow from `start` along all paths, multiplied by `steps` at each arc.
  Tensor spread(const Tensor& start, const Tensor& steps) const {
    Tensor amounts = start;
    for (std::int64_t length = 1; length < size_; ++length) amounts = start + amounts.matmul(steps);
    return amounts;
  }

  /// gains [batch, nodes, operations] -> [batch, 1, operations], their largest sum along a path.
  Tensor most_along_a_path(const Tensor& gains) const {
    constexpr double unreached = -1000;
    const Tensor start = (1 - input_.transpose(1, 2)) * unreached;
    const Tensor barred = ((1 - arcs_) * unreached).unsqueeze(3);
    Tensor best = start + torch::zeros_like(gains);
    for (std::int64_t length = 1; length < size_; ++length)
      best = torch::maximum(start, (best.unsqueeze(2) + barred).amax(1) + gains);
    return output_.matmul(best);
  }

  std::int64_t size_;
  Tensor arcs_, reversed_;
  Tensor operations_;  ///< [batch, nodes, operations], without the input and the output.
  Tensor inner_, input_, output_;
  Tensor fed_, feeding_;  ///< The nodes that the input feeds, and those that feed the output.
  Tensor direct_;         ///< [batch, 1, 1]: whether an edge joins those two.
};

}  // namespace

TorchPathFeatures::TorchPathFeatures(const space::PathFeatures& features) : counts_pairs_(features.counts_pairs()) {
  std::vector<float> members;
  for (const std::vector<bool>& set : features.operation_sets()) members.insert(members.end(), set.begin(), set.end());
  sets_ = register_buffer("sets", to_tensor(members, {std::ssize(features.operation_sets()), -1}).t().contiguous());
  if (!features.weights().empty()) weights_ = register_buffer("weights", to_tensor(features.weights()));
}

Tensor TorchPathFeatures::forward(const Tensor& nodes, const Tensor& adjacency) const {
  CellMatrices cells(nodes, adjacency);
  cells.add_counts();
  cells.add_path_lengths(sets_);
  cells.add_ends();
  if (counts_pairs_) cells.add_pairs();
  cells.add_counts_along_paths();
  cells.add_widths(weights_);
  cells.add_walk();
  return torch::cat(cells.features, 2).flatten(1);
}

}  // namespace archcast::neural
