#pragma once

#include <string>

#include "core/files.hpp"
#include "io/array.hpp"
#include "io/safetensors.hpp"

namespace archcast::io {

/// `name` if it is a file. Otherwise the weights of the model of that name in the Hugging Face cache.
/// Throws a UserError that says how to get them.
Path find_weights(const std::string& name);

/// A safetensors file, or a state dict that `torch.save` wrote, bare or under "state_dict" or "model".
NamedArrays read_weights(const Path& path);

/// Empty for anything but a safetensors file that has some.
Metadata read_metadata(const Path& path);

}  // namespace archcast::io
