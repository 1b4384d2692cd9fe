// Turns operators into the terms of a gp::RateModel. An operator's time has up to four: its MACs, the bytes of its
// activations, the bytes of its weights, and its launch.
//
// Each rate is built up from weights that all operators share, those of the operator's family, and those of its kind,
// so a kind with few measurements stays close to its relatives. Further weights belong to its sizes and to its edges.
// An edge's weight scales all the operator's terms, so a very negative one says that the runtime fuses it.
//
// Stored models depend on every key and value here, and TorchScript exports on the groups. A new key may be added.
#pragma once

#include <map>

#include <span>

#include "gp/rate_model.hpp"
#include "model/operators/traits.hpp"

namespace archcast::model {

/// How a time was measured. A profiler slows its kernels down, and a layer that is timed alone finds its data cached.
enum class TimedAs : std::uint8_t { network, kernel, layer };

/// The prior deviation of each group of weights.
std::vector<double> prior_deviations();

/// The group of the weights that set other precisions apart from float32.
std::size_t precision_weight_group();

/// The terms of one operator. Without `edges`, they do not depend on its neighbours.
std::vector<gp::RateTerm> terms_of(const OperatorTraits& traits, TimedAs timed_as, bool edges);

/// The terms of all these operators, where equal operators share theirs. A whole network has call_term() too.
std::vector<gp::RateTerm> terms_of(std::span<const OperatorTraits> operators, TimedAs timed_as, bool edges);

/// What each run of a network costs, whatever is in it.
gp::RateTerm call_term();

/// The weights to expect on a device of this speed, apart from its level. On a faster one, a launch takes about as many
/// microseconds as ever, and memory gains only about the square root of what arithmetic does.
std::map<gp::RateKey, double> weights_for_speed(double macs_per_ms);

}  // namespace archcast::model
