#pragma once

#include "gp/label_model.hpp"
#include "model/journal.hpp"
#include "model/layer_examples.hpp"
#include "neural/layers/layer_costs.hpp"

namespace archcast::neural {

/// Fits one output's latency of whole networks over the sum of their layers', for a NetworkTotal.
gp::LabelModel fit_ratio(LayerCosts& costs, const space::Space& space, const model::LayerExamples& data, int output,
                         const model::TrainingRun& run);

}  // namespace archcast::neural
