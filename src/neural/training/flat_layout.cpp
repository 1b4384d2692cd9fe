#include "neural/training/flat_layout.hpp"

namespace archcast::neural {

FlatLayout::FlatLayout(const std::vector<Tensor>& parameters) {
  const std::int64_t alignment = parameters.front().is_cpu() ? 1 : 256 / parameters.front().element_size();
  for (const Tensor& parameter : parameters)
    offsets_.push_back(offsets_.back() + ((parameter.numel() + alignment - 1) / alignment * alignment));
  in_use_ = torch::zeros({offsets_.back()}, torch::kBool);
  for (std::size_t at = 0; at < parameters.size(); ++at)
    in_use_.narrow(0, offsets_[at], parameters[at].numel()).fill_(true);
  zeros_ = parameters.front().new_zeros({alignment});
}

Tensor FlatLayout::flatten(const std::vector<Tensor>& tensors) const {
  std::vector<Tensor> parts;
  for (std::size_t at = 0; at < tensors.size(); ++at) {
    parts.push_back(tensors[at].detach().flatten());
    const std::int64_t gap = offsets_[at + 1] - offsets_[at] - tensors[at].numel();
    if (gap > 0) parts.push_back(zeros_.narrow(0, 0, gap));
  }
  return torch::cat(parts);
}

}  // namespace archcast::neural
