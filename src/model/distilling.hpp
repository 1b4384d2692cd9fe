#pragma once

// Makes a predictor anew from its own predictions for random architectures.

#include <cstdint>

#include "model/predictor.hpp"

namespace archcast::model {

/// A small predictor that needs no network, and holds none of the rows that were learned from. It keeps only the listed
/// `hardware`, or all if none is. Throws a UserError if an output needs a task's images, or if none takes
/// architectures.
/// Without `keeps_graphs`, what the predictor reads from a point's graph is imitated from its variables, as TorchScript
/// needs.
Predictor compact(const Predictor& predictor, const Strings& hardware, std::uint64_t seed, const Runner& runner,
                  bool keeps_graphs = true);

/// Whether the spaces differ only in their width, so that an architecture of one is also one of the other.
bool are_siblings(const space::SpaceSpec& one, const space::SpaceSpec& other);

/// A predictor of the sibling space that can only be adapted. Its sources are the outputs of these labels, which go on
/// predicting for the same choices at their own width.
Predictor sources_for_sibling(const Predictor& predictor, const space::SpacePtr& sibling, const Strings& labels,
                              std::uint64_t seed, const Runner& runner);

}  // namespace archcast::model
