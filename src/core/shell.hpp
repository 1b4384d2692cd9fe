#pragma once

#include <string>

#include <cmath>
#include <functional>
#include "core/files.hpp"
#include "core/runner.hpp"
#include "core/text.hpp"

namespace archcast::inline core {

struct ShellCommand {
  std::string line;
  double timeout_s = INFINITY;
  Path input = "/dev/null";
  /// Optional files for its standard output and standard error. The result always holds their ends.
  Path output_file, error_file;
  Strings variables;  ///< Further ones for its environment, as NAME=VALUE.
  /// It gets each line of standard output that is not blank, as that arrives. If it returns false, the command is
  /// stopped.
  std::function<bool(std::string_view)> on_line;
};

struct ShellResult {
  /// Such as "the command ended with status 1". Blank if it ended well, or `on_line` stopped it.
  std::string failure;
  bool timed_out = false;
  std::string output, errors;  ///< The ends of what it wrote.
};

/// Runs a line in `sh`. No process of its group is left running, even if this process is killed.
ShellResult run_shell(const ShellCommand& command, const Runner& runner);

/// The last `count` lines that are not blank.
Strings last_lines(std::string_view text, std::size_t count);

/// The end of what a command said, as further lines of a message.
std::string quote_last_lines(std::string_view text);
inline std::string quote_last_lines(const ShellResult& result) {
  return quote_last_lines(trim(result.errors).empty() ? result.output : result.errors);
}

/// Runs a line with no input, and returns the last line of its standard output that is not blank. Throws a UserError if
/// it fails, takes over `timeout_s` seconds or is cancelled.
std::string last_line_of(const std::string& command, double timeout_s, const Runner& runner);

}  // namespace archcast::inline core
