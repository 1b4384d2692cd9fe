#pragma once

#include "core/runner.hpp"

namespace archcast::api {

inline constexpr double usual_network_timeout_s = 120;

/// A shell command as the function that makes a point's network. It gets the point on standard input, and {} in it
/// stands for the ONNX file to write. Throws a UserError if it has no {}.
std::shared_ptr<const NetworkFunction> network_command(const std::string& command, double timeout_s);

}  // namespace archcast::api
