#include "gp/forest.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace archcast::gp {

Forest Forest::of_leaves(std::int32_t trees) {
  Forest forest{.trees = trees};
  for (std::int32_t root = 0; root < trees; ++root) forest.nodes.push_back({.first = root});
  return forest;
}

std::int32_t Forest::split(std::int32_t leaf, std::int64_t column, float threshold) {
  const auto first = static_cast<std::int32_t>(nodes.size());
  nodes[leaf] = {.column = static_cast<std::int32_t>(column), .threshold = threshold, .first = first};
  nodes.insert(nodes.end(), {{.first = first}, {.first = first + 1}});
  return first;
}

int Forest::depth() const {
  std::vector<int> depths(nodes.size() + 1);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const std::size_t first = nodes[node].first;
    if (first != node) depths[first] = depths[first + 1] = depths[node] + 1;
  }
  return std::ranges::max(depths);
}

Forest::Votes Forest::predict(const FeatureMatrix& features, int threads) const {
  if (std::ranges::any_of(nodes, [&](const Node& node) { return node.column >= features.cols(); }))
    fail("the model is damaged: a tree splits on no known feature");
  Votes votes{Vector::Zero(features.rows()), Vector::Zero(features.rows())};
  if (empty()) return votes;

  // Several rows go down a tree together, so that the processor can overlap their loads and has no branch to guess.
  constexpr Eigen::Index lanes = 8;
  constexpr Eigen::Index block = 32 * lanes;
  parallel_for((features.rows() + block - 1) / block, threads, [&](Eigen::Index index) {
    const Eigen::Index end = std::min((index + 1) * block, features.rows());
    for (std::int32_t tree = 0; tree < trees; ++tree) {
      for (Eigen::Index first = index * block; first < end; first += lanes) {
        std::array<std::int32_t, lanes> places{};
        places.fill(tree);
        for (bool moved = true; std::exchange(moved, false);) {
          for (Eigen::Index lane = 0; lane < lanes; ++lane) {
            const Node& node = nodes[places[lane]];
            const float feature = features(std::min(first + lane, end - 1), node.column);
            const std::int32_t next = node.first + static_cast<std::int32_t>(feature > node.threshold);
            moved |= next != std::exchange(places[lane], next);
          }
        }
        for (Eigen::Index row = first; row < std::min(first + lanes, end); ++row) {
          const double value = nodes[places[row - first]].value;
          votes.mean[row] += value;
          votes.variance[row] += value * value;
        }
      }
    }
  });
  votes.mean /= trees;
  votes.variance = ((votes.variance / trees) - votes.mean.cwiseAbs2()).cwiseMax(0);
  return votes;
}

void Forest::save(const std::string& name, io::TensorMap& tensors) const {
  if (empty()) return;
  const auto column_of = [&]<typename Value>(Value Node::* member) {
    std::vector<Value> values;
    for (const Node& node : nodes) values.push_back(node.*member);
    return io::StoredTensor::of(values);
  };
  tensors[name + "_count"] = io::StoredTensor::of(std::vector{trees});
  tensors[name + "_columns"] = column_of(&Node::column);
  tensors[name + "_thresholds"] = column_of(&Node::threshold);
  tensors[name + "_children"] = column_of(&Node::first);
  tensors[name + "_values"] = column_of(&Node::value);
}

Forest Forest::load(const std::string& name, const io::TensorMap& tensors) {
  if (!tensors.contains(name + "_count")) return {};
  const auto count = io::tensor_named(tensors, name + "_count").values<std::int32_t>();
  const auto columns = io::tensor_named(tensors, name + "_columns").values<std::int32_t>();
  const auto thresholds = io::tensor_named(tensors, name + "_thresholds").values<float>();
  const auto children = io::tensor_named(tensors, name + "_children").values<std::int32_t>();
  const auto values = io::tensor_named(tensors, name + "_values").values<float>();
  const auto refuse = [] { fail("the tensors of its trees do not fit each other"); };
  const std::size_t size = values.size();
  if (count.size() != 1 || count[0] < 1 || count[0] > size || columns.size() != size || thresholds.size() != size ||
      children.size() != size)
    refuse();
  Forest forest{.trees = count[0]};
  for (std::int32_t node = 0; node < size; ++node) {
    const bool is_leaf = children[node] == node;
    if (columns[node] < 0 || children[node] < node || (!is_leaf && children[node] >= size - 1)) refuse();
    forest.nodes.push_back(
        {columns[node], is_leaf ? Node().threshold : thresholds[node], children[node], values[node]});
  }
  return forest;
}

}  // namespace archcast::gp
