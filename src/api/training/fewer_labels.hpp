#pragma once

#include "api/training/training.hpp"
#include "eval/paired_comparison.hpp"

namespace archcast::api {

/// Fits the predictor again on half of its training rows, and sets the two side by side on the test rows. That shows
/// what labels are still worth, and changes nothing in the model. A trained network is kept, since training it again
/// would double the time. The result is by label, and leaves out what is learned from layers or profiles.
std::map<std::string, eval::LabelGain> measure_label_gains(const PreparedRun& run, const TrainedModels& trained,
                                                           const Runner& runner);

}  // namespace archcast::api
