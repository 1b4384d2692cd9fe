#pragma once

#include <string>

#include "core/json.hpp"
#include "space/space.hpp"

namespace archcast::io {

struct NetConfig {
  std::string arch;
  space::SpaceSpec space;
};

/// Reads the `net.config` that OFA saves with a specialised network. Throws a UserError unless it is a subnet of one of
/// OFA's MobileNetV3 supernets.
NetConfig parse_net_config(const Json& config);

}  // namespace archcast::io
