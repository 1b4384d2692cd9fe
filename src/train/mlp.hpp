#pragma once

#include "stats/regressors.hpp"

namespace archcast {

/// Hidden layers of 100, 400, 200 and 100 ReLUs, trained by Adam on the squared error. It runs on the CPU, on the
/// calling thread and with random numbers of its own, so that several can be fitted at once.
std::vector<double> predict_by_mlp(const Regression& data);

}  // namespace archcast
