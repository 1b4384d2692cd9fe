#pragma once

#include "space/space.hpp"

namespace archcast::space {

/// A user's space: positions in a row that each hold one of the same choices. It has no layers.
SpacePtr make_chain(const SpaceSpec& spec);

}  // namespace archcast::space
