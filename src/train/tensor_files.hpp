#pragma once

#include "io/weights.hpp"

namespace at {
class Tensor;
}

namespace archcast {

/// A tensor as write_safetensors() takes it.
StoredTensor stored_tensor(std::string name, const at::Tensor& tensor);

/// Writes the tensors of a TorchScript export as safetensors, with its normalisation and `config`, if that file exists.
void export_tensors(const Path& file, const std::string& format, const Path& config, const Path& out);

}  // namespace archcast
