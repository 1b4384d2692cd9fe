#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/text.hpp"
#include "io/array.hpp"

namespace archcast::io {

struct ArrayGroup {
  std::string name;
  std::map<std::string, std::string> attributes;  ///< Written, but not read back. Whole numbers are stored as such.
  NamedArrays arrays;
};

/// An HDF5 file of operator fixtures, with a group for each. Arrays that are exact in float32 are stored so.
void write_array_groups(const Path& path, const std::vector<ArrayGroup>& groups);
/// The array `name` of each group that has one, by group. The file need not be archcast's.
NamedArrays read_from_groups(const Path& path, const std::string& name);

}  // namespace archcast::io
