#pragma once

#include "core/runner.hpp"
#include "data/context.hpp"
#include "data/frame.hpp"
#include "space/space.hpp"

namespace archcast::data {

/// Compares the table's columns of MACs, FLOPs or parameters with the costs of its subjects in the space, in any usual
/// unit. It warns if they disagree, since the architectures are then of another width or resolution. The subjects'
/// numbers must be stated.
void check_stated_costs(const Frame& table, const std::vector<Subject>& subjects, const space::Space& space,
                        const Runner& runner);

/// The space, unless those columns fit one of its other widths and not its own.
space::SpaceSpec space_by_costs(const Frame& table, const std::vector<Subject>& subjects, const space::Space& space);

}  // namespace archcast::data
