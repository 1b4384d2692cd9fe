// The part of `init` for a table that has a column for each variable, and none of architectures.
#pragma once

#include <optional>

#include "core/files.hpp"
#include "data/table.hpp"

namespace archcast::cli {

/// The parts of a config that depend on its table.
struct ConfigDraft {
  std::string space;    ///< What follows "space:".
  std::string labels;   ///< Lines under `data`.
  std::string remarks;  ///< For the terminal: what was guessed, and what was left out.
};

/// Nothing if the file is no table of text, or has columns of architectures or layers.
std::optional<data::Table> read_table_of_variables(const Path& file);

/// Throws a UserError if it finds no variable or no result.
ConfigDraft draft_columns(const data::Table& table);

/// The text as a YAML value, in quotes unless it is a plain word or a number.
std::string yaml_text(const std::string& text);

}  // namespace archcast::cli
