#pragma once

#include "graph/edit/supernet.hpp"
#include "model/subnets/watching.hpp"

namespace archcast::model {

/// Orders the units of each group, and adds the weights of the layers that read it, for each of its block's sizes.
/// Those are kept in the file `scratch`, which must outlive the supernet.
void refit_groups(graph::edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const Calls& calls,
                  const Path& scratch, const Runner& runner);

}  // namespace archcast::model
