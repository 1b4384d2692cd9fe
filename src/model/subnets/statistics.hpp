#pragma once

#include "graph/edit/supernet.hpp"
#include "model/subnets/watching.hpp"

namespace archcast::model {

/// Adds what removing a branch and quantising need: the means and peaks of channels.
void add_statistics(graph::edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const Calls& calls,
                    const Runner& runner);

}  // namespace archcast::model
