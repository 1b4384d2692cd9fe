#pragma once

#include <optional>

#include "nn/compute.hpp"
#include "nn/options.hpp"
#include "train/examples.hpp"
#include "train/profile_examples.hpp"
#include "train/run_folder.hpp"

namespace archcast {

struct PredictorTraining {
  PredictorOptions model;
  LoopOptions loop;
  ObjectiveOptions objective;
};

struct LayerTraining {
  LayerOptions model;
  LoopOptions loop{.steps = 3000, .batch = 256, .learning_rate = 0.004, .warmup = 100, .check_every = 100};
};

struct TrainingData {
  SpaceSpec space;
  int resolution = 0;                ///< For architectures that state none.
  std::optional<Examples> examples;  ///< For the graph predictor.
  std::optional<ClassFeatures> features;
  std::optional<ProfileExamples> profile;  ///< For the layer model.
};

/// Trains the models that there is data for, with a head for each label and context, and writes them into the run
/// folder as one export.
void train_predictor(const TrainingData& data, const PredictorTraining& graph, const LayerTraining& layers,
                     const RunFolder& folder, const ComputeOptions& compute, std::uint64_t seed);

}  // namespace archcast
