// Drafts a config for a table that has a column for each variable, and none of architectures.
#pragma once

#include <optional>

#include "api/config/draft.hpp"

namespace archcast::api {

/// Nothing if the file is no table of text, or has columns of architectures or layers.
std::optional<data::Frame> read_table_of_variables(const io::Input& input);

/// Throws a UserError if it finds no variable or no result.
ConfigDraft draft_columns(const data::Frame& table, const Strings& labels);

}  // namespace archcast::api
