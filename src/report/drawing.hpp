#pragma once

#include <string>

#include "space/description.hpp"

namespace archcast::report {

/// The stages or the graph of an architecture as an `<svg>` element, without its notes. Blank if it has neither.
std::string render_svg(const space::Sketch& sketch);

}  // namespace archcast::report
