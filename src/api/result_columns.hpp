#pragma once

// The columns that the tables of results share. Each function takes a table with a row for each item.

#include <span>
#include "data/estimate.hpp"
#include "data/frame.hpp"
#include "space/space.hpp"

namespace archcast::api {

/// The columns that say which architectures they are, for a table that is written to `out`.
data::Frame table_of(const space::Space& space, std::span<const space::Architecture> architectures, const Path& out);

/// LABEL_pred, LABEL_lo and LABEL_hi.
void add_estimates(data::Frame& table, const std::string& label, const data::Estimates& estimates);
/// LABEL_outside.
void add_outside_marks(data::Frame& table, const std::string& label, const data::Estimates& estimates);
/// An exact cost, as whole numbers.
void add_costs(data::Frame& table, const std::string& name, const data::Estimates& costs);
/// `subnet`, if the space has a supernet whose own code selects architectures.
void add_subnets(data::Frame& table, const space::Space& space, std::span<const space::Architecture> architectures);

/// In a space whose networks are written for it, adds those of `macs`, `params` and `kv_cache_bytes` that the table
/// lacks.
void add_graph_costs(data::Frame& table, const space::Space& space, std::span<const space::Architecture> architectures,
                     const Runner& runner);

}  // namespace archcast::api
