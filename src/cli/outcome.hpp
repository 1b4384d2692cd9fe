#pragma once

#include <string>

#include "core/json.hpp"

namespace archcast::cli {

/// What a command has to tell, for people and for programs.
struct Outcome {
  std::string text;
  Json json;
  bool failed = false;  ///< A check did not pass. The exit status is 1.
  bool silent = false;  ///< Nothing is printed, since the first rank prints the result.
};

}  // namespace archcast::cli
