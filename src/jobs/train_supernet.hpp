#pragma once

#include "jobs/config.hpp"
#include "jobs/outcome.hpp"

namespace archcast {

/// `train` for a config with data.images. `claim` gives the run folder for the run's identity.
Outcome train_supernet_run(const RunConfig& config, const ComputeOptions& compute,
                           const std::function<RunFolder(const Json&)>& claim);

}  // namespace archcast
