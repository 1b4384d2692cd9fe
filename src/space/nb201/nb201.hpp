#pragma once

#include "space/space.hpp"

namespace archcast::space {

/// NAS-Bench-201's cell (Dong and Yang, 2020), with its input, six edges and output as the nodes.
SpacePtr make_nb201(const SpaceSpec& spec);

}  // namespace archcast::space
