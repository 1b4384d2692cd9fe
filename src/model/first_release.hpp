#pragma once

// The first release stored a model only as exports. Their tensors have the names that a model file gives them, so only
// their metadata has to be translated. Both functions throw a UserError if the file is no such export.

#include "io/safetensors.hpp"
#include "io/torch_file.hpp"
#include "model/model_file.hpp"

namespace archcast::model {

/// From a TorchScript export, whose tensors and metadata are read without its code.
ModelContent convert_first_release(const io::TorchFile& archive);
/// From a safetensors export.
ModelContent convert_first_release(io::Safetensors file);

}  // namespace archcast::model
