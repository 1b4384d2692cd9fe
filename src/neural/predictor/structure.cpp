#include "neural/predictor/structure.hpp"

#include "neural/kernels/fast_ops.hpp"
#include "neural/nodes.hpp"

namespace archcast::neural {
namespace {

/// [sets, size], with a 1 for each member.
template <typename Set>
Tensor membership(const std::vector<Set>& sets, int size) {
  std::vector<float> matrix(sets.size() * size);
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const int member : sets[set]) matrix.at((set * size) + member) = 1;
  }
  return to_tensor(matrix, {-1, size});
}

}  // namespace

StructureImpl::StructureImpl(const model::StructureFeatures& features, bool derived)
    : variables_(features.space().numbers()),
      width_(derived ? features.width() : gp::width_of(features.raw_blocks())),
      given_width_(std::max<std::int64_t>(0, width_ - features.first_graph_column())) {
  // The first stride is the image's own.
  std::vector<float> strides(space::map_strides.begin(),
                             derived ? space::map_strides.end() : space::map_strides.begin() + 1);
  strides.front() = 1;
  strides_ = register_buffer("strides", to_tensor(strides));
  if (!derived) return;

  const space::Space& space = features.space();
  resolution_index_ = space.resolution_index();

  tables_ = features.tables().sums;
  for (const space::SumTable& table : tables_) {
    const std::string name = fmt::format("sum{}", sum_weights_.size());
    sum_weights_.push_back(register_buffer(name, to_tensor(table.weights, {-1, table.levels * table.columns})));
    sum_factors_.push_back(
        table.products.empty() ? Tensor() : register_buffer(name + "_factors", product_factors(table.products, space)));
  }

  const space::PathTable& paths = features.tables().paths;
  if (paths.paths.empty()) return;
  on_path_ = register_buffer("on_path", membership(paths.paths, space.nodes()));
  live_sets_ = register_buffer("live_sets", membership(paths.live_sets, space.operations()).t().contiguous());
  counted_sets_ = register_buffer("counted_sets", membership(paths.counted_sets, space.operations()).t().contiguous());
}

StructureImpl::Paths StructureImpl::trace_paths(const Tensor& nodes) const {
  const Tensor on_path = on_path_.unsqueeze(2);
  const Tensor live = (1 - (on_path * (1 - nodes.matmul(live_sets_).unsqueeze(1)))).prod(2);  // [batch, paths, sets]
  const Tensor carries = live.slice(2, -1);
  const Tensor lengths = on_path.sum(1);
  const Tensor counts = on_path_.matmul(nodes.matmul(counted_sets_));  // [batch, paths, sets]

  const Tensor longer_than_any = lengths.max() + 1;
  const auto least = [&](const Tensor& alive, const Tensor& value) {
    return ((alive * value) + ((1 - alive) * longer_than_any)).amin(1);
  };
  return {carries.squeeze(2),
          {live.sum(1), least(live, lengths), (live * lengths).amax(1), (carries * counts).sum(1),
           least(carries, counts) * carries.amax(1), (carries * counts).amax(1)}};
}

Tensor StructureImpl::forward(const Tensor& nodes, const Tensor& numbers) {
  std::vector<Tensor> parts{nodes.flatten(1)};
  for (std::int64_t index = 0; index < variables_.size(); ++index) {
    const Tensor column = numbers.narrow(1, index, 1);
    parts.push_back(variables_[index].logarithmic ? column.log() : column);
  }

  Tensor areas;
  if (resolution_index_) {
    const Tensor exact = numbers.narrow(1, *resolution_index_, 1) / strides_.slice(0, 1);
    const Tensor sides = exact + (exact.ceil() - exact).detach();  // Gradients pass as if there were no rounding.
    parts.push_back(sides.log());
    areas = torch::constant_pad_nd(sides.square(), {1, 0}, 1).unsqueeze(2);
  }

  const Paths paths = on_path_.defined() ? trace_paths(nodes) : Paths{};
  const Tensor all = table_inputs(nodes);
  const Tensor live =
      on_path_.defined() ? table_inputs(nodes * (paths.live.unsqueeze(2) * on_path_).amax(1).unsqueeze(2)) : all;
  for (std::size_t index = 0; index < tables_.size(); ++index) {
    const space::SumTable& table = tables_[index];
    const Tensor& entries = table.live ? live : all;
    Tensor sum =
        times(table.products.empty() ? entries : table_inputs(nodes, sum_factors_[index]), sum_weights_[index]);
    if (table.levels > 1) sum = (sum.unflatten(1, {table.levels, table.columns}) * areas).sum(1);
    parts.push_back(table.logarithm ? sum.clamp_min(1).log() : sum);
  }
  parts.insert(parts.end(), paths.features.begin(), paths.features.end());
  if (given_width_ > 0) parts.push_back(numbers.narrow(1, std::ssize(variables_), given_width_));
  return torch::cat(parts, 1);
}

}  // namespace archcast::neural
