#pragma once

#include "model/fit.hpp"

namespace archcast::model {

struct FittedOutputs {
  std::vector<Output> outputs;  ///< One for each of the examples' outputs.
  bool network_helps = false;   ///< Whether any of them has come to trust the network's features.
};

/// For each output, the warp that its training rows and their structure features choose.
std::vector<gp::Warp> fit_warps(const data::Dataset& dataset, const Examples& examples, const Features& features,
                                std::uint64_t seed, const Runner& runner);

/// Fits the model of a label to each output's examples, over these features.
FittedOutputs fit_outputs(const data::Dataset& dataset, const Examples& examples, const Features& features,
                          const FitOptions& options, const Runner& runner);

}  // namespace archcast::model
