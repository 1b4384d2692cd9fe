#pragma once

#include "data/database.hpp"
#include "jobs/outcome.hpp"

namespace archcast {

/// What a database covers, which of its values look wrong, and what reading it left out.
Outcome inspect(const Database& database, const Space& space);

}  // namespace archcast
