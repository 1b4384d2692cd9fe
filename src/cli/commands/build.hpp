#pragma once

#include "api/networks/folder.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

struct BuildArguments : api::Selection {
  api::BuildOptions build;
};

/// Writes a network for each distinct row, and networks.csv, which lists them.
Outcome build_networks(const BuildArguments& options);

/// The same for `measure networks --emit`, whose table is measurements.csv and has columns to fill in.
Outcome emit_networks(const api::Selection& selection, const api::BuildOptions& build, const Path& folder,
                      const std::string& hardware);

}  // namespace archcast::cli
