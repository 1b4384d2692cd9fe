#pragma once

// Adapts a layer model to new hardware, from timed layers, blocks or networks.

#include <map>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "model/transfer.hpp"

namespace archcast::model {

/// By hardware, the timed rows that are learned from. Repeats are averaged, and architectures count as networks at a
/// batch size of 1.
std::map<std::string, std::vector<data::Measurement>> gather_layer_timings(const data::Dataset& dataset);

/// Throws a UserError if the predictor has no layer model of latency, or the rows are too few.
Transfer::Result fit_layer_transfer(const Predictor& predictor, const std::string& hardware,
                                    const std::vector<data::Measurement>& rows, const Runner& runner);

}  // namespace archcast::model
