// What `data inspect` says of ONNX files and of their profiles.
#pragma once

#include "cli/outcome.hpp"
#include "data/dataset.hpp"

namespace archcast::cli {

/// Adds each distinct file's costs under "models". A single file's are at the top level too.
void inspect_networks(const data::Dataset& dataset, Outcome& outcome);

/// Adds the count and the time of each hardware's kernels, by operator.
void inspect_operators(const data::Frame& table, Outcome& outcome);

}  // namespace archcast::cli
