#include "data/profile.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "data/conditions.hpp"
#include "data/layer_table.hpp"
#include "data/operator_table.hpp"
#include "space/blocks.hpp"

namespace archcast::data {
namespace {

double parse_value(const Frame& table, std::size_t row, Frame::Column column) {
  const double value = table.number(row, column);
  const bool may_be_zero = column && table.keys()[*column].ends_with("_bytes");
  if (value < 0 || (value == 0 && !may_be_zero) || value > 1e30) {
    fail("{}: {} is no possible measurement; it must be above zero, or blank if it was not measured",
         table.place(row, column), value);
  }
  return value;
}

long parse_count(const Frame& table, std::size_t row, Frame::Column column, long fallback) {
  const std::string& cell = table.text(row, column);
  const long value = cell.empty() ? fallback : parse_integer(cell).value_or(-1);
  if (value < 0 || value > 1'000'000)
    fail("{}: {} is not a whole number from 0", table.place(row, column), excerpt(cell));
  return value;
}

}  // namespace

std::vector<Measurement> parse_measurements(const Frame& table, Level level) {
  if (table.empty()) return {};
  const auto parser = level == Level::layer ? std::optional<LayerParser>(table) : std::nullopt;
  const auto block = level == Level::block ? Frame::Column(table.require("block")) : std::nullopt;
  const auto network = level == Level::network ? table.require("network") : table.find("network");
  const std::array columns{table.find("hardware"), table.find("backend"), table.find("position"),
                           table.find("resolution")};
  std::vector<Frame::Column> labels;
  labels.reserve(profile_labels.size());
  for (const auto label : profile_labels) labels.push_back(table.find(label));

  std::map<std::array<std::string, 3>, long> listed;
  std::vector<Measurement> rows;
  rows.reserve(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Measurement& one = rows.emplace_back(Measurement{
        level, row, {}, table.text(row, columns[0]), table.text(row, columns[1]), table.text(row, network)});
    if (parser) one.layers = {(*parser)(row)};
    if (parser && !one.network.empty())
      one.position = parse_count(table, row, columns[2], listed[{table.source(row), one.network, one.device()}]++);
    if (block) {
      one.layers = with_place([&] { return table.place(row, block); },
                              [&] { return space::ofa::parse_block(table.text(row, block)); });
      one.resolution = static_cast<int>(parse_count(table, row, columns[3], 0));
    }
    if (level == Level::network && one.network.empty()) fail("{}: the network has no name", table.place(row, network));
    std::ranges::transform(labels, one.values.begin(),
                           [&](Frame::Column column) { return parse_value(table, row, column); });
  }
  return rows;
}

Frame canonical_profile(const Frame& table, Level level, const std::vector<Measurement>& rows) {
  Frame result = table;
  if (level == Level::layer && !rows.empty()) {
    std::vector<Cells> columns(layer_columns().size());
    Strings positions;
    for (const Measurement& row : rows) {
      Cells cells = layer_cells(row.layers.front());
      for (std::size_t column = 0; column < cells.size(); ++column) columns[column].push_back(std::move(cells[column]));
      positions.push_back(row.network.empty() ? "" : std::to_string(row.position));
    }
    for (std::size_t column = 0; column < columns.size(); ++column)
      result.set_column(layer_columns()[column], std::move(columns[column]));
    if (table.find("network")) result.set_column("position", positions);
  }
  result.use_keys_as_headers();
  return result;
}

Strings identity_columns() {
  Strings columns = layer_columns();
  columns.insert(columns.end(), {"block", "resolution", "hardware", "backend", "network", "position", "split"});
  return columns;
}

NetworkLayers::NetworkLayers(const std::vector<Measurement>& layers) {
  for (const Measurement& row : layers) {
    if (row.level == Level::layer && !row.network.empty())
      layers_[row.network][row.device()][row.position] = row.layers.front();
  }
}

std::vector<graph::Layer> NetworkLayers::of(const Measurement& row) const {
  const auto network = layers_.find(row.network);
  if (network == layers_.end()) return {};
  const auto own = network->second.find(row.device());
  std::vector<graph::Layer> result;
  for (const auto& entry : (own == network->second.end() ? network->second.begin() : own)->second)
    result.push_back(entry.second);
  return result;
}

Profile::Profile(Database source) : database(std::move(source)) {
  if (!database.operators.empty()) database.layers.append(layers_among(database.operators));
  for (const Level level : levels) separate_profile_conditions(database.*table_of(level).table);
  for (const Level level : levels) std::ranges::move(parse_measurements(table(level), level), std::back_inserter(rows));
  const NetworkLayers networks(rows);
  for (Measurement& row : rows) {
    if (row.level == Level::network) row.layers = networks.of(row);
    if (row.layers.empty()) {
      fail(
          "{}: no layer table lists the layers of {}; add one whose \"network\" column has that name (its times may be "
          "blank)",
          place(row), excerpt(row.network));
    }
  }
}

}  // namespace archcast::data
