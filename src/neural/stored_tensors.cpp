#include "neural/stored_tensors.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/text.hpp"

namespace archcast::neural {
namespace {

constexpr std::array<std::pair<torch::ScalarType, std::string_view>, 4> stored_types{
    {{torch::kFloat32, "F32"}, {torch::kFloat64, "F64"}, {torch::kInt32, "I32"}, {torch::kInt64, "I64"}}};

}  // namespace

io::StoredTensor to_stored(const Tensor& tensor) {
  const Tensor values = tensor.detach().cpu().contiguous();
  const auto* bytes = static_cast<const char*>(values.const_data_ptr());
  for (const auto& [type, name] : stored_types) {
    if (type == values.scalar_type())
      return {std::string(name), values.sizes().vec(), {bytes, bytes + values.nbytes()}};
  }
  throw std::logic_error("a model holds only float32, float64 and int64 tensors");
}

Tensor from_stored(const io::StoredTensor& stored) {
  for (const auto& [type, name] : stored_types) {
    if (name != stored.dtype) continue;
    Tensor tensor = torch::empty(stored.shape, type);
    std::ranges::copy(stored.bytes, static_cast<char*>(tensor.data_ptr()));
    return tensor;
  }
  fail("a tensor holds {}, which no model has", stored.dtype);
}

std::map<std::string, Tensor> flat_tensors(const torch::nn::Module& module) {
  std::map<std::string, Tensor> result;
  for (const auto& tensors : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& entry : tensors) result[replace_all(entry.key(), ".", "_")] = entry.value();
  }
  return result;
}

io::TensorMap store_module(const torch::nn::Module& module) {
  io::TensorMap result;
  for (const auto& [name, tensor] : flat_tensors(module)) result[name] = to_stored(tensor);
  return result;
}

void restore_module(torch::nn::Module& module, const io::TensorMap& tensors) {
  module.eval();
  for (const auto& [name, tensor] : flat_tensors(module)) {
    const Tensor stored = from_stored(io::tensor_named(tensors, name));
    if (stored.sizes() != tensor.sizes() || stored.dtype() != tensor.dtype())
      fail("the tensor {} has the wrong shape or type", name);
    tensor.set_requires_grad(false).set_data(stored);
  }
}

}  // namespace archcast::neural
