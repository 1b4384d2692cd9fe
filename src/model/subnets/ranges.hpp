#pragma once

#include "graph/edit/supernet.hpp"
#include "model/subnets/watching.hpp"

namespace archcast::model {

/// Adds the range of each tensor that may be held in bytes. A narrow range clips rare values, and leaves finer steps
/// for all others. No one rule suits all networks, so three are tried, with every block in int8, and the best is kept.
void add_ranges(graph::edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const Calls& calls,
                const Runner& runner);

}  // namespace archcast::model
