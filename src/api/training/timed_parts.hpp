#pragma once

#include "core/runner.hpp"
#include "data/database.hpp"
#include "data/dataset.hpp"

namespace archcast::api {

/// Adds the timings of the database's operators, layers, blocks and networks, as parts of graphs. Those of a network
/// that the dataset holds out are held out too.
void add_operator_timings(data::Dataset& dataset, data::Database database, const Runner& runner);

}  // namespace archcast::api
