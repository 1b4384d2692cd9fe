#pragma once

#include <optional>
#include <string>

#include "data/table.hpp"
#include "data/tasks.hpp"
#include "space/space.hpp"

namespace archcast {

/// All that a source can hold, whatever its format. The HDF5 store keeps one.
struct Database {
  std::optional<SpaceSpec> space;  ///< If the source says which its architectures are in.
  Table labels;
  std::optional<ClassFeatures> features;
  Strings provenance;  ///< A line for each step that made it.
};

}  // namespace archcast
