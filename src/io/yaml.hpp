#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace archcast::io {

/// The one document in `text`. Throws a YAML::Exception if it is not valid, or if another follows it.
YAML::Node parse_yaml(const std::string& text);

}  // namespace archcast::io
