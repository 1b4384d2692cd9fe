#include "core/version.hpp"

namespace archcast {

std::string version() { return ARCHCAST_VERSION; }

}  // namespace archcast
