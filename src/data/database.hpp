#pragma once

#include <optional>
#include <string>

#include "data/frame.hpp"
#include "data/tasks.hpp"
#include "space/space.hpp"

namespace archcast::data {

/// All that a source can hold, whatever its format. The HDF5 store keeps one.
struct Database {
  std::optional<space::SpaceSpec> space;  ///< If the source says which its architectures are in.
  Frame labels;
  Frame layers;
  Frame blocks;
  Frame networks;
  Frame operators;
  std::optional<ClassFeatures> features;
  Strings provenance;                           ///< A line for each step that made it.
  std::map<std::string, std::size_t> left_out;  ///< How many records reading left out, by reason. It is not stored.
  Strings warnings;  ///< What an importer has to say of those records. It is not stored either.
};

struct NamedTable {
  const char* name;
  Frame Database::* table;
};
inline constexpr std::array<NamedTable, 5> database_tables{{{"labels", &Database::labels},
                                                            {"layers", &Database::layers},
                                                            {"blocks", &Database::blocks},
                                                            {"networks", &Database::networks},
                                                            {"operators", &Database::operators}}};

/// Over all its tables.
std::size_t row_count(const Database& database);

/// Adds what `all` lacks of `other`, whose tables are both in canonical form. A row that stands k times in one and n
/// times in the other ends up max(k, n) times, so merging again changes nothing. The `source` column is not compared.
void merge_into(Database& all, const Database& other, const std::string& other_name);

}  // namespace archcast::data
