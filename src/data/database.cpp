#include "data/database.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace archcast::data {
namespace {

/// A row's cells by key, with numbers spelled one way.
std::string content(const Frame& table, std::size_t row) {
  Strings cells;
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const std::string& cell = table.text(row, column);
    if (cell.empty() || table.keys()[column] == "source") continue;
    const auto number = parse_number(cell);
    cells.push_back(table.keys()[column] + '=' + (number ? format_number(*number) : cell));
  }
  std::ranges::sort(cells);
  return join(cells, "\n");
}

void merge_table(Frame& all, const Frame& other) {
  std::map<std::string, long> unmatched;
  for (std::size_t row = 0; row < all.rows() && !other.empty(); ++row) ++unmatched[content(all, row)];
  Indices added;
  for (std::size_t row = 0; row < other.rows(); ++row) {
    if (all.empty() || unmatched[content(other, row)]-- <= 0) added.push_back(row);
  }
  if (!added.empty()) all.append(other.select(added));
}

void merge_features(ClassFeatures& all, const ClassFeatures& other, const std::string& name) {
  all.extractor.check_same(other.extractor, name);
  for (std::size_t index = 0; index < other.size(); ++index) {
    const auto known = position(all.catalog.classes, other.catalog.classes[index]);
    if (!known) {
      all.add_class(other.catalog.classes[index], other.of_class(index), other.extractor.width);
    } else if (!std::ranges::equal(all.of_class(*known), other.of_class(index))) {
      fail("{}: its class {} has other features than the one of that name already merged", name,
           excerpt(other.catalog.classes[index]));
    }
  }
}

}  // namespace

std::size_t row_count(const Database& database) {
  std::size_t count = 0;
  for (const auto& [name, table] : database_tables) count += (database.*table).rows();
  return count;
}

void merge_into(Database& all, const Database& other, const std::string& other_name) {
  if (all.space && other.space && *all.space != *other.space) {
    fail("{}: its space is {}, and that of the other sources {}", other_name, other.space->name, all.space->name);
  }
  if (other.space) all.space = other.space;
  for (const auto& [name, table] : database_tables) merge_table(all.*table, other.*table);
  if (other.features && all.features) merge_features(*all.features, *other.features, other_name);
  if (!all.features) all.features = other.features;
  for (const std::string& line : other.provenance) {
    if (!position(all.provenance, line)) all.provenance.push_back(line);
  }
  for (const auto& [reason, count] : other.left_out) all.left_out[reason] += count;
}

}  // namespace archcast::data
