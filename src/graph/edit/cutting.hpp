#pragma once

#include "graph/edit/draft.hpp"

namespace archcast::graph::edit {

/// Gives each block the plan's size: it removes branches, heads and channels.
///
/// The nodes that compute shapes go on seeing the original's sizes, and each size is scaled only where it is used. So
/// it does not matter how an exporter has written them.
void cut_blocks(Draft& draft, const Plan& plan);

}  // namespace archcast::graph::edit
