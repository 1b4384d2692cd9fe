#pragma once

#include <cstdint>
#include <vector>

#include "model/predictor.hpp"

namespace archcast::model {

/// The candidates whose measurement in a new context would most reduce the uncertainty of an adaptation, the best
/// first.
std::vector<space::Architecture> suggest(const Predictor& predictor, const data::LabelSpec& label,
                                         const std::vector<space::Architecture>& candidates,
                                         const std::vector<space::Architecture>& measured, int count,
                                         std::uint64_t seed, const Runner& runner);

}  // namespace archcast::model
