#pragma once

#include <vector>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/database.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"
#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::api {

/// What is to be measured or built, and where it writes.
struct Selection {
  io::Input table;  ///< Empty to sample the space.
  int count = 0;    ///< How many to sample.
  Path out;
  std::string space;             ///< Blank for the default one, or for that which the table names or looks like.
  std::vector<int> resolutions;  ///< For architectures that state none. Empty for the space's.
  Runner runner;
  std::string shard;  ///< INDEX/COUNT. Blank to ask the launcher.
};

/// The selection's table, or else these sources. Empty if there are none.
data::Database read_selection(const Selection& selection, io::ReadOptions read = {}, io::Inputs sources = {});

/// The space that the selection names. `listed` is its table, and may be empty.
space::SpacePtr choose_space(const Selection& selection, const data::Database& listed = {});

/// Distinct, and in the order listed or drawn. Those of all shards.
std::vector<space::Architecture> choose_architectures(const Selection& selection, const space::Space& space,
                                                      std::uint64_t seed, const io::ModelInputs& inputs = {});

}  // namespace archcast::api
