#include <algorithm>

#include "core/error.hpp"
#include "data/layer_table.hpp"
#include "data/profile.hpp"

namespace archcast::data {
namespace {

std::string shape_name(const Measurement& row) {
  std::string name;
  for (const graph::Layer& layer : row.layers) name += join(texts_of(layer_cells(layer)), " ") + ';';
  return name;
}

/// A column's cell for each row. Where a table lacks it, a row takes that of another row of its network.
Strings shared_cells(const Profile& profile, const std::string& header) {
  std::array<Frame::Column, levels.size()> columns;
  for (const Level level : levels) columns[static_cast<int>(level)] = profile.table(level).find(header);
  Strings cells;
  std::map<std::string, std::string> of_network;
  for (const Measurement& row : profile.rows) {
    const std::string& cell =
        cells.emplace_back(profile.table(row.level).text(row.row, columns[static_cast<int>(row.level)]));
    // A network with any layer held out is held out.
    if (!cell.empty() && !row.network.empty() && lower(of_network[row.network]) != "test")
      of_network[row.network] = cell;
  }
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (cells[at].empty()) cells[at] = of_network[profile.rows[at].network];
  }
  return cells;
}

std::vector<Part> given_parts(const Profile& profile) {
  const Strings cells = shared_cells(profile, "split");
  std::vector<Part> parts;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    parts.push_back(cells[at].empty() ? Part::train
                                      : with_place([&] { return profile.place(profile.rows[at]); },
                                                   [&] { return parse_part(cells[at]); }));
  }
  return parts;
}

}  // namespace

Split split_profile(const Profile& profile, const SplitOptions& options, std::uint64_t seed, bool keep_parts) {
  const auto any_has = [&](const std::string& header) {
    return std::ranges::any_of(levels, [&](Level level) { return profile.table(level).find(header).has_value(); });
  };
  const bool has_networks = !profile.database.networks.empty();
  Split split{column_key(options.by)};
  if (split.by == "auto" && any_has("split")) split.by = "table";
  if (split.by == "auto" || split.by == "row") split.by = has_networks ? "network" : "row";
  if (split.by != "table" && split.by != "row" && !any_has(split.by) && !keep_parts) {
    fail("split.by is {}, but no table of layers, blocks or networks has that column", excerpt(options.by));
  }

  Strings shapes;
  for (const Measurement& row : profile.rows)
    shapes.push_back(row.level == Level::network ? row.network : shape_name(row));
  if (split.by == "table") {
    split.parts = given_parts(profile);
  } else {
    // Rows that belong to no group are learned from.
    const Strings groups =
        split.by == "row" ? (keep_parts ? Strings(shapes.size()) : shapes) : shared_cells(profile, split.by);
    Strings named = groups;
    std::erase(named, "");
    SplitOptions outer = options;
    outer.valid = 0;
    const auto parts = named.empty() ? std::vector<Part>() : split_groups(named, named, outer, seed);
    for (std::size_t at = 0, next = 0; at < groups.size(); ++at)
      split.parts.push_back(groups[at].empty() ? Part::train : parts[next++]);
  }

  // Each level has validation rows of its own: shapes that training has not seen, and whole networks.
  for (auto first = profile.rows.begin(); first != profile.rows.end();) {
    const auto last =
        std::find_if(first, profile.rows.end(), [&](const Measurement& row) { return row.level != first->level; });
    const auto from = first - profile.rows.begin();
    const auto to = last - profile.rows.begin();
    const auto parts = split_groups({}, {shapes.begin() + from, shapes.begin() + to}, options, seed,
                                    {split.parts.begin() + from, split.parts.begin() + to});
    std::ranges::copy(parts, split.parts.begin() + from);
    first = last;
  }
  return split;
}

}  // namespace archcast::data
