#pragma once

#include "api/config/draft.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct InitOptions : api::DraftOptions {
  Path table;
  Path out = "config.yaml";
};

/// Writes a commented config for what the table holds. It replaces no file.
Outcome init_config(const InitOptions& options);

}  // namespace archcast::cli
