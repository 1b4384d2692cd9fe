#pragma once

#include <string>

#include "core/error.hpp"
#include "data/database.hpp"

namespace archcast::io {

/// Counts a broken record as left out if the user asked for that, and otherwise stops with its error.
inline void broken_record(const std::string& error, bool skip, data::Database& database) {
  constexpr std::size_t most_named = 20;
  if (!skip) fail("{}", error);
  if (database.left_out["broken"]++ < most_named) database.warnings.push_back("left out " + error);
}

/// Runs `read`, and gives a UserError from it to broken_record().
template <typename Read>
void read_record(bool skip, data::Database& database, const Read& read) {
  try {
    read();
  } catch (const UserError& error) {
    broken_record(error.what(), skip, database);
  }
}

}  // namespace archcast::io
