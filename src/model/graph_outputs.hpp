// Outputs that need nothing but graphs, and so can be put to use beyond the run that learned them.
#pragma once

#include "model/predictor.hpp"

namespace archcast::model {

/// The time of each further token that a decoder generates after a row's call.
inline constexpr const char* token_latency_label = "token_latency_ms";

/// Those of the predictor's outputs that read graphs, for the architectures of another space. Nothing if it has none,
/// or if that space has no graphs.
std::optional<Predictor> graph_outputs_for(const Predictor& predictor, const space::SpacePtr& space);

/// In a space of decoders, each latency head also gives `token_latency_ms`. The result is for use, and not for saving.
Predictor with_token_latency(Predictor predictor);

}  // namespace archcast::model
