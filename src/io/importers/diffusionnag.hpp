#pragma once

#include <optional>

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::io {

/// Reads a `.pt` file of DiffusionNAG (An et al., 2024) or MetaD2A, telling its kind by its content: score data, OFA
/// or NB201 meta data, or `bylabel` features. Classes are named by their ids counted from 1 in all of them.
/// Gives nothing for a task list or a permutation, which only go with other files.
std::optional<data::Database> read_diffusionnag(const Path& path);

}  // namespace archcast::io
