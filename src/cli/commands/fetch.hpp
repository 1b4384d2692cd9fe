#pragma once

#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace archcast::cli {

struct FetchOptions {
  Strings names;   ///< None lists the catalogue.
  Path out;        ///< Empty for $ARCHCAST_DATA.
  Path catalogue;  ///< Empty for the one that came with archcast.
};

/// Downloads the files that are missing. Each is checked before it is written, and no other file is replaced.
Outcome fetch_data(const FetchOptions& options);

}  // namespace archcast::cli
