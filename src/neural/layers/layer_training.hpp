#pragma once

#include "model/journal.hpp"
#include "model/layer_examples.hpp"
#include "neural/torchscript/predictor_script.hpp"

namespace archcast::neural {

/// Trains the layer network on layers, blocks and networks, and fits each hardware's graph-level term. Returns the
/// tensors of a TorchLayerModel.
io::TensorMap train_layer_tensors(const space::Space& space, const model::LayerExamples& data,
                                  const model::LayerTraining& options, const model::TrainingRun& run);

}  // namespace archcast::neural
