#pragma once

#include <optional>

#include "nn/compute.hpp"
#include "nn/options.hpp"
#include "train/examples.hpp"
#include "train/run_folder.hpp"

namespace archcast {

struct PredictorTraining {
  PredictorOptions model;
  LoopOptions loop;
  ObjectiveOptions objective;
};

/// Trains the network, fits a head for each label and context, and writes the export into the run folder.
void train_predictor(const Examples& examples, const std::optional<ClassFeatures>& features,
                     const PredictorTraining& options, const RunFolder& folder, const ComputeOptions& compute,
                     std::uint64_t seed);

}  // namespace archcast
