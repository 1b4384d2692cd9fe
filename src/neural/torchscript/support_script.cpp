#include "neural/torchscript/support_script.hpp"

#include "neural/predictor/process.hpp"

namespace archcast::neural {

TorchSupport::TorchSupport(const model::Support& support, std::int64_t structure_width, std::int64_t nodes)
    : logarithmic_(support.logarithmic), least_label_(support.least), most_label_(support.most) {
  using enum model::Range::Of;
  // A first range that holds everything keeps the tensors from being empty.
  std::vector<std::int64_t> columns{0};
  std::vector<double> least{-1e30};
  std::vector<double> most{1e30};
  std::vector<double> growth{0};
  std::vector<std::int64_t> node_columns{0};
  std::vector<double> needs_node{0};
  for (const model::Range& range : support.ranges) {
    const std::int64_t first =
        range.of == task ? structure_width + nodes : (range.of == empty_node ? structure_width : 0);
    columns.push_back(first + range.column);
    least.push_back(range.least - model::Range::tolerance);
    most.push_back(range.most + model::Range::tolerance);
    growth.push_back(range.growth);
    node_columns.push_back(structure_width + std::max(0, range.only_with_node));
    needs_node.push_back(range.only_with_node >= 0 ? 1 : 0);
  }
  columns_ = register_buffer("columns", to_tensor(columns));
  least_ = register_buffer("least", to_tensor(least));
  most_ = register_buffer("most", to_tensor(most));
  growth_ = register_buffer("growth", to_tensor(growth));
  node_columns_ = register_buffer("node_columns", to_tensor(node_columns));
  needs_node_ = register_buffer("needs_node", to_tensor(needs_node));
}

Tensor TorchSupport::forward(const Tensor& estimates, const Tensor& quantities) const {
  const Tensor values = quantities.index_select(1, columns_).to(torch::kFloat64);
  const Tensor applies = 1 - (needs_node_ * quantities.index_select(1, node_columns_));
  const Tensor distances = applies * torch::maximum(least_ - values, values - most_).clamp_min(0);
  const Tensor outside = distances.amax(1) > 0;
  const Tensor squares = (distances * growth_).square().sum(1);

  const Tensor value = estimates.select(1, field::value);
  const auto widened = [&](field::Field end, double sign) {
    const Tensor given = estimates.select(1, end);
    // The small term keeps the root's gradient finite for the rows inside.
    const Tensor reach = ((logarithmic_ ? (given / value).log() : given - value).square() + squares + 1e-30).sqrt();
    const Tensor wider = logarithmic_ ? value * (sign * reach.clamp_max(40)).exp() : value + (sign * reach);
    return torch::where(outside, wider.clamp(least_label_, most_label_), given);
  };
  return torch::stack({value, widened(field::low, -1), widened(field::high, 1), outside.to(torch::kFloat64)}, 1);
}

}  // namespace archcast::neural
