#pragma once

#include "api/study/optimization.hpp"
#include "cli/outcome.hpp"

namespace archcast::cli {

/// Writes best.csv with up to `count` winners or the whole front, and report.html.
Outcome conclude_trials(api::Optimization& optimization, std::size_t count, const Runner& runner);

}  // namespace archcast::cli
