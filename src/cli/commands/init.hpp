#pragma once

#include "cli/outcome.hpp"
#include "core/files.hpp"

namespace archcast::cli {

struct InitOptions {
  Path table;
  Path out = "config.yaml";
  std::string input_shapes;
};

/// Writes a commented config for what the table holds. It replaces no file.
Outcome init_config(const InitOptions& options);

}  // namespace archcast::cli
