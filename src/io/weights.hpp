#pragma once

#include <string>

#include "core/files.hpp"
#include "io/array.hpp"

namespace archcast {

/// `name` if it is a file. Otherwise the weights of the model of that name in the Hugging Face cache.
/// Throws a UserError that says how to get them.
Path find_weights(const std::string& name);

/// A safetensors file, or a state dict that `torch.save` wrote, bare or under "state_dict" or "model".
NamedArrays read_weights(const Path& path);

using Metadata = std::map<std::string, std::string>;

/// Empty for anything but a safetensors file that has some.
Metadata read_metadata(const Path& path);

struct StoredTensor {
  std::string name;
  std::string dtype;  ///< As safetensors has them, such as F32.
  std::vector<std::int64_t> shape;
  std::string bytes;
};

void write_safetensors(const Path& path, std::vector<StoredTensor> tensors, const Metadata& metadata);

}  // namespace archcast
