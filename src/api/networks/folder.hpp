#pragma once

// Folders of networks, each with a table that lists them.

#include <functional>

#include "api/networks/building.hpp"
#include "api/networks/selection.hpp"

namespace archcast::api {

inline constexpr const char* built_networks_name = "networks.csv";

using AddColumns = std::function<void(data::Frame&, const space::Space&, std::span<const space::Architecture>)>;

/// Writes the networks and their table into a new folder. The table has the columns `file`, `arch` and `resolution`,
/// those that `add_columns` adds, and `accuracy` if there were images.
data::Frame write_networks(Selection selection, const BuildOptions& build, const Path& out, const char* table_name,
                           const AddColumns& add_columns);

/// Writes a network to deploy for each distinct row, into the selection's folder. Their table has their costs too.
data::Frame build_networks(const Selection& selection, const BuildOptions& build);

}  // namespace archcast::api
