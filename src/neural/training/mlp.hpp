#pragma once

#include "core/runner.hpp"
#include "eval/regression.hpp"

namespace archcast::neural {

/// Hidden layers of 100, 400, 200 and 100 ReLUs, trained by Adam on the squared error. It runs on the CPU, on the
/// calling thread and with random numbers of its own, so that several can be fitted at once.
std::vector<double> fit_and_run_mlp(const eval::Regression& data, const Runner& runner);

}  // namespace archcast::neural
