#include "core/version.hpp"

namespace archcast::inline core {

std::string version() { return ARCHCAST_VERSION; }

}  // namespace archcast::inline core
