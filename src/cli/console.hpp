#pragma once

#include <string>

#include "core/runner.hpp"

namespace archcast::cli {

/// A runner that reports on standard error, which leaves standard output to results. Progress is a bar on a terminal,
/// and a line every ten seconds elsewhere. It is cancelled by a signal while a StopGuard lives.
Runner console_runner();

/// The message with a flag in place of each option_name().
std::string with_flags(const std::string& message);

/// What the user types to run this program.
std::string program_name();

}  // namespace archcast::cli
