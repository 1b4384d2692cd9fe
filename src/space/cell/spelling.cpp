#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "space/cell.hpp"

namespace archcast::space {
namespace {

void check_node_count(std::size_t count) {
  if (count > limits::listed_cell_nodes)
    fail("it lists {} nodes, and the most is {}", count, limits::listed_cell_nodes);
}

/// The entry under archcast's key, or under NAS-Bench-101's own.
const Json& list_under(const Json& dict, const char* key, const char* other_key) {
  const auto found = dict.contains(key) ? dict.find(key) : dict.find(other_key);
  if (found == dict.end() || !found->is_array())
    fail(R"(the dict has no list "{}"; a cell needs "ops" and "matrix")", key);
  return *found;
}

SpelledCell cell_from_dict(const Json& dict) {
  SpelledCell cell;
  for (const Json& operation : list_under(dict, "ops", "module_operations"))
    cell.operations.push_back(operation.is_string() ? operation.get<std::string>() : dump(operation, -1));
  const std::size_t nodes = cell.operations.size();
  check_node_count(nodes);
  const Json& matrix = list_under(dict, "matrix", "module_adjacency");
  const auto is_row = [&](const Json& row) { return row.is_array() && row.size() == nodes; };
  if (matrix.size() != nodes || !std::ranges::all_of(matrix, is_row))
    fail(R"("ops" has {0} entries, so "matrix" needs {0} rows of {0})", nodes);
  for (int from = 0; from < nodes; ++from) {
    for (int to = 0; to < nodes; ++to) {
      const Json& entry = matrix[from][to];
      if (entry == 1 || entry == true) {
        cell.arcs.emplace_back(from, to);
      } else if (entry != 0 && entry != false) {
        fail(R"("matrix" holds {}, and takes only 0 and 1)", excerpt(dump(entry, -1)));
      }
    }
  }
  return cell;
}

}  // namespace

SpelledCell SpelledCell::parse(std::string_view text) {
  text = trim(text);
  if (text.starts_with('{')) return cell_from_dict(parse_literal(text));
  const auto halves = split(text, '|');
  if (halves.size() != 2)
    fail(R"({} is not a cell, which is written "input a b output|0>1 0>2 1>3 2>3" or as a dict of ops and matrix)",
         excerpt(text));
  SpelledCell cell{words(halves[0])};
  check_node_count(cell.operations.size());
  for (const std::string& edge : words(halves[1])) {
    const auto ends = split(edge, '>');
    const auto node_at = [&](std::size_t end) {
      const long node = ends.size() == 2 ? parse_integer(ends[end]).value_or(-1) : -1;
      if (node < 0 || node >= std::ssize(cell.operations))
        fail("{} is not an edge such as 0>1 between two of its {}, which count from 0", excerpt(edge),
             count_of(cell.operations.size(), "node"));
      return static_cast<int>(node);
    };
    cell.arcs.emplace_back(node_at(0), node_at(1));
  }
  return cell;
}

bool SpelledCell::recognises(std::string_view text) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return text.starts_with('{') ? has("matrix") || has("module_adjacency") : has("|") && has(">");
}

}  // namespace archcast::space
