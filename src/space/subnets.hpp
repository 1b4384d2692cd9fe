// The space `subnets`: the subnets of a user's own trained model.

#pragma once

#include "graph/edit/structure.hpp"
#include "space/space.hpp"

namespace archcast::space {

inline constexpr const char* subnets_space = "subnets";
/// The setting that names the folder of their supernet, and that folder's name in a run.
inline constexpr const char* supernet_setting = "supernet";

/// The space of the supernet that a run folder holds. Nothing if it holds none.
std::optional<SpaceSpec> subnets_of_run(const Path& run);
/// For a spec that was read from a file in `folder`: the same with the supernet that is there, so that a run may move.
SpaceSpec with_supernet_in(SpaceSpec spec, const Path& folder);

/// A block's columns, such as "heads_3" and "precision_3".
std::string size_column(const graph::edit::Structure& structure, std::size_t block);
std::string precision_column(std::size_t block);

/// Between a point of that structure's space and its plan.
graph::edit::Plan plan_of(const Space& space, const graph::edit::Structure& structure,
                          const Architecture& architecture);
Architecture architecture_of(const Space& space, const graph::edit::Structure& structure,
                             const graph::edit::Plan& plan);

/// From the setting `supernet`. The supernet itself is read only when a graph is needed, if the spec has its variables.
SpacePtr make_subnets(const SpaceSpec& spec);

}  // namespace archcast::space
