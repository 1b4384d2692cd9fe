#pragma once

#include "cli/outcome.hpp"
#include "data/database.hpp"

namespace archcast::cli {

/// What a database covers, which of its values look wrong, and what reading it left out.
Outcome inspect(const data::Database& database, const space::SpacePtr& space);

}  // namespace archcast::cli
