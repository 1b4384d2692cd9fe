#pragma once

#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace archcast::cli {

struct StudyOptions {
  Path config;
  Strings overrides;  ///< KEY=VALUE
  Path out;
  Runner runner = console_runner();
};

/// Learning curves of several regressors. Given the folder of the same study, it does only the fits that are missing.
Outcome study(const StudyOptions& options);

}  // namespace archcast::cli
