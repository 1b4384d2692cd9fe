#pragma once

#include "graph/edit/blocks.hpp"
#include "graph/edit/supernet.hpp"
#include "model/subnets/watching.hpp"

namespace archcast::model {

/// Throws a UserError if the model is quantised already, or has no layers that can be varied.
void check_shrinkable(const graph::edit::Model& model);

/// Finds what can be varied in the model, learns its subnets' weights from the calls, and writes the supernet into a
/// new folder. Subnets are timed on `timed_call`.
void prepare_supernet(graph::edit::Model model, const graph::edit::Variations& wanted, const Calls& calls,
                      const graph::Arrays& timed_call, const engine::OnnxEnvironment& environment, const Path& folder,
                      const Runner& runner);

}  // namespace archcast::model
