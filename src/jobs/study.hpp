#pragma once

#include "core/files.hpp"
#include "core/text.hpp"
#include "jobs/outcome.hpp"
#include "nn/compute.hpp"

namespace archcast {

struct StudyOptions {
  Path config;
  Strings overrides;  ///< KEY=VALUE
  Path out;
  ComputeOptions compute;
};

/// Learning curves of several regressors. Given the folder of the same study, it does only the fits that are missing.
Outcome study(const StudyOptions& options);

}  // namespace archcast
