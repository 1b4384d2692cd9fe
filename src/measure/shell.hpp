#pragma once

#include <string>

#include "core/runner.hpp"

namespace archcast::measure {

/// Runs a line in `sh` with no input, and returns the last line of its standard output that is not blank. Throws a
/// UserError if it fails, takes over `timeout_s` seconds or is cancelled. No process of its group is left running.
std::string last_line_of(const std::string& command, double timeout_s, const Runner& runner);

}  // namespace archcast::measure
