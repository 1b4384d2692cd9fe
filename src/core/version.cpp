#include "core/version.hpp"

#include <cstdlib>

namespace archcast {

std::string version() { return ARCHCAST_VERSION; }

std::string program_name() {
  const char* name = std::getenv("ARCHCAST_COMMAND");
  return name == nullptr ? "archcast" : name;
}

}  // namespace archcast
