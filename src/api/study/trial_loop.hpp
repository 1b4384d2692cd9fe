#pragma once

#include "api/study/trial_log.hpp"
#include "api/study/trial_work.hpp"

namespace archcast::api {

/// Asks, works and tells until the log has `budget` trials, or the space has run out. The optimiser must know the log's
/// trials. Throws a UserError if the first five trials fail, and Interrupted if it is cancelled.
void run_trials(search::Optimizer& optimizer, const TrialWork& work, TrialLog& log, int budget, int workers,
                const Runner& runner);

}  // namespace archcast::api
