#pragma once

#include "space/space.hpp"

namespace archcast::space {

/// The same space of columns, whose points have the graphs that the function makes. It keeps any that the space had.
/// With no function, they have only those that a run has stored. Throws a UserError for a space of another kind, and if
/// the function does not make the graphs that a stored model expects.
SpacePtr with_network(const SpacePtr& space, std::shared_ptr<const NetworkFunction> function, const Runner& runner);

/// The same with the runner's function. If that has none, or the space has it already, this is the space itself.
SpacePtr with_network(const SpacePtr& space, const Runner& runner);

}  // namespace archcast::space
