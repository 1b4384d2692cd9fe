#pragma once

#include "core/json.hpp"
#include "nn/options.hpp"

namespace archcast {

/// An export's metadata has its model's sizes, so that archcast can rebuild the modules around its weights and run them
/// on its own kernels. Raise this when a module's tensors or arithmetic change: older exports then run as TorchScript.
inline constexpr int module_version = 1;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TransformerOptions, layers, width, heads, feedforward, dropout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PredictorOptions, encoder, task, structure, hidden, inducing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScoreOptions, encoder, joined, head_layers, head_width)

}  // namespace archcast
