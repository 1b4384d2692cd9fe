#pragma once

#include "api/study/study.hpp"
#include "api/study/trial_work.hpp"

namespace archcast::api {

/// Asks, works and tells until the study's trials have taken the steps of `budget` whole ones. Returns false if the
/// space runs out before that. Throws a UserError in an outage, and Interrupted if it is cancelled.
bool run_trials(Study& study, const TrialWork& work, int budget, int workers, const Runner& runner);

}  // namespace archcast::api
