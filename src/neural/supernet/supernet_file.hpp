#pragma once

#include "core/files.hpp"
#include "neural/supernet/supernet.hpp"

namespace archcast::neural {

/// A supernet, with what its file says about it. OFA's own checkpoints say nothing.
struct SupernetFile {
  std::shared_ptr<Supernet> network;
  int outputs = 0;
  Strings classes;               ///< The names of the outputs, if they are known.
  std::vector<int> resolutions;  ///< Those that it was trained at, if they are known.
  double crop_share = 0.875;     ///< Of an image's shorter side, for scoring.
  std::uint64_t fingerprint = 0;

  /// `path` is a run folder, a safetensors file or a PyTorch checkpoint. `space` is for a file that names none. Throws
  /// a UserError that names the first tensor that does not fit.
  static SupernetFile read(const Path& path, const space::SpaceSpec& space);
  /// As safetensors, which `OFAMobileNetV3.load_state_dict` takes too.
  void write(const Path& path) const;
};

}  // namespace archcast::neural
