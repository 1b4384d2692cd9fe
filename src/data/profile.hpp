#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "data/database.hpp"
#include "data/label_spec.hpp"
#include "data/split.hpp"

namespace archcast::data {

inline constexpr std::array<std::string_view, 5> profile_labels{latency_label, "power_w", "memory_mb",
                                                                "workspace_bytes", "io_bytes"};

/// The positions of the first labels in profile_labels.
inline constexpr std::size_t latency_slot = 0;
inline constexpr std::size_t power_slot = 1;
inline constexpr std::size_t memory_slot = 2;

enum class Level : std::uint8_t { layer, block, network };
inline constexpr std::array levels{Level::layer, Level::block, Level::network};

/// The entry of database_tables that holds a level.
constexpr NamedTable table_of(Level level) { return database_tables[1 + static_cast<int>(level)]; }

/// One row of a layer, block or network table.
struct Measurement {
  Level level = Level::layer;
  std::size_t row = 0;
  std::vector<graph::Layer> layers;  ///< Empty for a network that no layer table describes.
  std::string hardware;
  std::string backend;
  std::string network;
  long position = 0;   ///< A layer's place in its network.
  int resolution = 0;  ///< The image size of the network that a block was measured in. 0 if it is not known.
  std::array<double, profile_labels.size()> values{};

  /// Makes it a row of this hardware, unless that is blank.
  void choose_hardware(const std::string& name) {
    if (name.empty()) return;
    hardware = name;
    backend.clear();
  }

  /// "hardware/backend", or the hardware alone if there is no backend.
  std::string device() const { return backend.empty() ? hardware : hardware + '/' + backend; }
};

/// Checks every cell of the level's table. Layers of a network are numbered in each file's order, unless a `position`
/// column does that.
std::vector<Measurement> parse_measurements(const Frame& table, Level level);
/// The table with keys for headers, every layer column spelled one way, and positions filled in.
Frame canonical_profile(const Frame& table, Level level, const std::vector<Measurement>& rows);
/// The columns in which repeats of a measurement agree.
Strings identity_columns();

/// Each network's layers in order, as the rows of one device list them.
class NetworkLayers {
 public:
  explicit NetworkLayers(const std::vector<Measurement>& layers);
  /// Those listed for the row's device, or else for any. Empty if there are none.
  std::vector<graph::Layer> of(const Measurement& row) const;

 private:
  std::map<std::string, std::map<std::string, std::map<long, graph::Layer>>>
      layers_;  ///< By network, device and position.
};

/// The layers, blocks and networks of a database, in that order. Operators that a layer table can hold count as layers.
struct Profile {
  Database database;
  std::vector<Measurement> rows;

  /// Throws a UserError for a bad cell, or a measured network whose layers are not listed.
  explicit Profile(Database source);

  const Frame& table(Level level) const { return database.*table_of(level).table; }
  std::string place(const Measurement& row) const { return table(row.level).place(row.row); }
};

/// A `split` column is obeyed. Otherwise whole networks are held out if there are network rows, and else distinct
/// layers and blocks. A network's rows stay together in both tables, and repeats always do.
/// With `keep_parts`, layers and blocks that belong to no network are all learned from.
Split split_profile(const Profile& profile, const SplitOptions& options, std::uint64_t seed, bool keep_parts);

}  // namespace archcast::data
