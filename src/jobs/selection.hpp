#pragma once

#include <vector>

#include "core/files.hpp"
#include "space/space.hpp"

namespace archcast {

/// What a `measure` command measures, and where it writes.
struct Selection {
  Path table;     ///< Empty to sample the space.
  int count = 0;  ///< How many to sample.
  Path out;
  std::string space = "ofa-mbv3";
  std::vector<int> resolutions;  ///< For architectures that state none. Empty for the space's.
  std::string shard;             ///< INDEX/COUNT. Blank to ask the launcher.
};

/// Distinct, and in the order listed or drawn. Those of all shards.
std::vector<Architecture> choose_architectures(const Selection& selection, const Space& space, std::uint64_t seed);

}  // namespace archcast
