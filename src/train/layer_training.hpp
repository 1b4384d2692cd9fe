#pragma once

#include "nn/export.hpp"
#include "train/predictor_training.hpp"

namespace archcast {

/// Trains the layer network on layers, blocks and networks, fits each hardware's graph-level term, and adds them to
/// `parts` with a latency head for each hardware.
void add_layer_model(PredictorParts& parts, const ProfileExamples& data, const LayerTraining& options,
                     const RunFolder& folder, torch::Device device, std::uint64_t seed);

}  // namespace archcast
