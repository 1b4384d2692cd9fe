#pragma once

#include "io/weights.hpp"
#include "nn/torch.hpp"

namespace archcast {

/// A tensor as write_safetensors() takes it.
inline StoredTensor stored_tensor(std::string name, const Tensor& tensor) {
  static const std::map<torch::ScalarType, std::string> types{
      {torch::kFloat32, "F32"}, {torch::kFloat64, "F64"}, {torch::kInt64, "I64"}, {torch::kInt32, "I32"},
      {torch::kInt16, "I16"},   {torch::kUInt8, "U8"},    {torch::kBool, "BOOL"}};
  const Tensor values = tensor.detach().cpu().contiguous();
  const auto* bytes = static_cast<const char*>(values.const_data_ptr());
  return {std::move(name), types.at(values.scalar_type()), values.sizes().vec(), {bytes, bytes + values.nbytes()}};
}

}  // namespace archcast
