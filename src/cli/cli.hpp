#pragma once

namespace archcast::cli {

/// Runs a command line, and returns the exit status: 0, 2 for the user's input, and 1 otherwise.
int run_cli(int argc, const char* const* argv);

}  // namespace archcast::cli
