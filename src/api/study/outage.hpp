#pragma once

// Tells a run of failures that has nothing to do with the architectures, as when a disk is full.

#include "api/study/trial_log.hpp"

namespace archcast::api {

/// The numbers of the failed trials since the last that worked, if they are too many to be chance. Otherwise none.
/// Trials up to the number `after` only show how common failures are.
std::vector<int> trials_in_outage(const TrialLog& log, int after = 0);

/// Those of an outage that ended the last run, unless it came right after another.
std::vector<int> outage_to_forgive(const TrialLog& log);

}  // namespace archcast::api
