#pragma once

#include "model/predictor.hpp"

namespace archcast::neural {

/// Gives an export the child `layers`, with the methods `cost`, `network` and `architectures`, each of which takes an
/// output's index last. Returns whether the predictor has a layer model.
bool register_layer_model(torch::jit::Module& module, const model::Predictor& predictor);

/// Adds `predict_layers` and `predict_network`.
void define_layer_methods(torch::jit::Module& module);

}  // namespace archcast::neural
