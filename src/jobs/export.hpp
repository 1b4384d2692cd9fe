#pragma once

#include "core/files.hpp"
#include "jobs/outcome.hpp"

namespace archcast {

struct ExportOptions {
  Path run;
  Path out;
  std::string model;   ///< predictor or score. Blank for the first of these that the run has.
  std::string format;  ///< torchscript or safetensors. Blank goes by the ending of `out`.
};

/// Checks that the run's TorchScript file loads, and copies it or writes its tensors.
Outcome export_run(const ExportOptions& options);

}  // namespace archcast
