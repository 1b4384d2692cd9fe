#pragma once

// A model file is a safetensors file. Its metadata holds a JSON manifest and a checksum, and it has no code.
// docs/formats.md gives the layout.

#include <string>

#include "model/networks.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

inline constexpr const char* model_file_name = "model.safetensors";

/// The manifest of a model, and the tensors that it names.
struct ModelContent {
  Json manifest;
  io::TensorMap tensors;

  /// The bytes of a model file, which also has `more` in its metadata.
  std::string serialise(io::Metadata more = {}) const;
};

ModelContent store_model(const Predictor& predictor);
Predictor restore_model(const ModelContent& content, const Networks& networks, const Runner& runner);

/// Reads a model file, or a TorchScript or safetensors export of any release. Nothing in it is run. Throws a UserError
/// that names the file if it is damaged, or holds no model.
Predictor read_model(const Path& file, const Networks& networks, const Runner& runner);

}  // namespace archcast::model
