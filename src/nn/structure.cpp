#include "nn/structure.hpp"

#include "nn/fast_ops.hpp"

namespace archcast {
namespace {

/// [sets, size], with a 1 for each member.
template <typename Set>
Tensor membership(const std::vector<Set>& sets, int size) {
  std::vector<float> matrix(sets.size() * size);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const int member : sets[set]) matrix[(set * size) + member] = 1;
  }
  return to_tensor(matrix, {-1, size});
}

}  // namespace

FeatureBlock add_block(FeatureBlocks& blocks, std::string name, std::int64_t size, FeatureBlock::Kind kind) {
  blocks.push_back({std::move(name), blocks.empty() ? 0 : blocks.back().first + blocks.back().size, size, kind});
  return blocks.back();
}

StructureImpl::StructureImpl(const Space& space, bool derived)
    : tables_(derived ? space.feature_tables() : FeatureTables{}), has_resolution_(space.has_resolution()) {
  add_block(blocks_, "nodes", space.nodes() * space.operations(), FeatureBlock::Kind::binary);
  // Latency steps where a feature map gains a row, so the maps' sides are features as well as the resolution.
  std::vector<float> strides(map_strides.begin(), derived ? map_strides.end() : map_strides.begin() + 1);
  strides.front() = 1;
  strides_ = register_buffer("strides", to_tensor(strides));
  if (has_resolution_) add_block(blocks_, "resolution", std::ssize(strides));
  for (const SumTable& sum : tables_.sums) {
    sum_weights_.push_back(register_buffer(fmt::format("sum{}", sum_weights_.size()),
                                           to_tensor(sum.weights, {-1, sum.levels * sum.columns})));
    add_block(blocks_, sum.name, sum.columns);
  }
  if (!tables_.paths.paths.empty()) add_paths(space);
}

void StructureImpl::add_paths(const Space& space) {
  const PathTable& table = tables_.paths;
  on_path_ = register_buffer("on_path", membership(table.paths, space.nodes()));
  live_sets_ = register_buffer("live_sets", membership(table.live_sets, space.operations()).t().contiguous());
  counted_sets_ = register_buffer("counted_sets", membership(table.counted_sets, space.operations()).t().contiguous());
  for (const char* name : {"live paths", "shortest path", "longest path"})
    add_block(blocks_, name, std::ssize(table.live_sets));
  for (const char* name : {"on all paths", "fewest on a path", "most on a path"})
    add_block(blocks_, name, std::ssize(table.counted_sets));
}

StructureImpl::Paths StructureImpl::trace_paths(const Tensor& nodes) const {
  const Tensor on_path = on_path_.unsqueeze(2);
  const Tensor live = (1 - (on_path * (1 - nodes.matmul(live_sets_).unsqueeze(1)))).prod(2);  // [batch, paths, sets]
  const Tensor carries = live.slice(2, -1);
  const Tensor lengths = on_path.sum(1);
  const Tensor counts = on_path_.matmul(nodes.matmul(counted_sets_));  // [batch, paths, sets]
  const Tensor beyond = lengths.max() + 1;                             // stands in for a dead path
  const auto least = [&](const Tensor& alive, const Tensor& value) {
    return ((alive * value) + ((1 - alive) * beyond)).amin(1);
  };
  return {carries.squeeze(2),
          {live.sum(1), least(live, lengths), (live * lengths).amax(1), (carries * counts).sum(1),
           least(carries, counts) * carries.amax(1), (carries * counts).amax(1)}};
}

Tensor StructureImpl::forward(const Tensor& nodes, const Tensor& resolution) {
  const Tensor exact = resolution.unsqueeze(1) / strides_;
  const Tensor sides = exact + (exact.ceil() - exact).detach();  // gradients pass as if there were no rounding
  const Tensor areas = torch::constant_pad_nd(sides.slice(1, 1).square(), {1, 0}, 1).unsqueeze(2);
  const auto with_one = [](const Tensor& x) { return torch::constant_pad_nd(x.flatten(1), {0, 1}, 1); };
  const Paths paths = on_path_.defined() ? trace_paths(nodes) : Paths{};
  const Tensor all = with_one(nodes);
  const Tensor live =
      on_path_.defined() ? with_one(nodes * (paths.live.unsqueeze(2) * on_path_).amax(1).unsqueeze(2)) : all;

  std::vector<Tensor> parts{nodes.flatten(1)};
  if (has_resolution_) parts.push_back(sides.log());
  for (std::size_t index = 0; index < tables_.sums.size(); ++index) {
    const SumTable& table = tables_.sums[index];
    Tensor sum = times(table.live ? live : all, sum_weights_[index]);
    if (table.levels > 1) sum = (sum.unflatten(1, {table.levels, table.columns}) * areas).sum(1);
    parts.push_back(table.logarithm ? sum.clamp_min(1).log() : sum);
  }
  parts.insert(parts.end(), paths.features.begin(), paths.features.end());
  return torch::cat(parts, 1);
}

}  // namespace archcast
