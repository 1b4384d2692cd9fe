#pragma once

#include "api/study/study.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

/// Writes best.csv with up to `count` winners or the whole front, and report.html.
Outcome conclude_trials(api::Study& study, std::size_t count, const Runner& runner);

}  // namespace archcast::cli
