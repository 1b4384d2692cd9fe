#pragma once

#include "api/run/reading.hpp"
#include "api/search/goals.hpp"

namespace archcast::api {

struct SuggestOptions {
  int count = 0;
  io::Input measured;
  io::ModelInputs inputs;
  std::string label;
  AimArguments aim;  ///< The run's rows of its hardware or task count as measured.
  bool noisy = false;
  Runner runner;
};

struct Picks {
  std::vector<space::Architecture> architectures;
  std::string label;         ///< What they are to be measured for.
  std::size_t measured = 0;  ///< How many architectures were measured already.
};

/// The architectures that are most worth measuring, the best first: for the goal if there is one, and otherwise to
/// reduce an adaptation's uncertainty.
Picks suggest(const Run& run, const SuggestOptions& options);

}  // namespace archcast::api
