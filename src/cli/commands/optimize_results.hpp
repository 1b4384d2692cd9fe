#pragma once

#include "api/run/folder.hpp"
#include "api/study/trial_log.hpp"
#include "cli/outcome.hpp"
#include "search/optimizer.hpp"

namespace archcast::cli {

/// Writes best.csv with up to `count` winners or the whole front, and report.html.
Outcome conclude_trials(const api::RunFolder& folder, search::Optimizer& optimizer, const search::Aim& aim,
                        const api::TrialLog& log, std::size_t count, const Runner& runner);

}  // namespace archcast::cli
