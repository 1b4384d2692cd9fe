#pragma once

#include "core/files.hpp"
#include "jobs/outcome.hpp"

namespace archcast {

struct InitOptions {
  Path table;
  Path out = "config.yaml";
};

/// Writes a commented config for what the table holds. It replaces no file.
Outcome init_config(const InitOptions& options);

}  // namespace archcast
