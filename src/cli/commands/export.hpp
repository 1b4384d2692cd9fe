#pragma once

#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"

namespace archcast::cli {

struct ExportOptions {
  Path run;
  Path out;
  std::string model;  ///< predictor or score. Blank for the first of these that the run has.
  Runner runner = console_runner();
  std::string format;  ///< torchscript or safetensors. Blank goes by the ending of `out`.
  bool compact = false;
  Strings hardware;  ///< What a compact copy keeps. Empty for all.
  std::uint64_t seed = 0;
};

/// Writes one of the run's models for other programs.
Outcome export_run(const ExportOptions& options);

}  // namespace archcast::cli
