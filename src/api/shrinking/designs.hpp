// The subnets that are chosen before anything is known.

#pragma once

#include "graph/edit/structure.hpp"

namespace archcast::api {

/// Every block at the same place among its sizes, counted from the least, and at the nearest precision that it has.
graph::edit::Plan uniform_plan(const graph::edit::Structure& structure, std::size_t size_rank,
                               graph::edit::Precision precision, int resolution);
/// The original with every block in int8, as plain quantisation would give it.
graph::edit::Plan quantised_plan(const graph::edit::Structure& structure);
/// The precisions that any block has.
std::vector<graph::edit::Precision> precisions_of(const graph::edit::Structure& structure);

/// Subnets that each make one change, in one block. If those would be over `most`, neighbouring blocks share one.
std::vector<graph::edit::Plan> probe_plans(const graph::edit::Structure& structure, std::size_t most);
/// A few that differ widely in their work, so that their timings tell the runtime's rates.
std::vector<graph::edit::Plan> spanning_plans(const graph::edit::Structure& structure);

}  // namespace archcast::api
