#pragma once

// The part of its space that a predictor has seen.

#include <cstdint>
#include <vector>

#include "model/predictor.hpp"

namespace archcast::model {

/// Random architectures with numbers from `grids`. Any known features are made up, so they serve only to show the range
/// of predictions.
std::vector<space::Architecture> sample_on_grids(const StructureFeatures& structure, const space::Grids& grids,
                                                 std::size_t count, std::uint64_t seed);

/// The same, to show what is usual in the space. If the predictor needs built graphs, they are fewer, and as far as
/// possible those that have one already.
std::vector<space::Architecture> reference_samples(const Predictor& predictor, const space::Grids& grids,
                                                   std::size_t count, std::uint64_t seed, const Runner& runner);

/// If the predictor needs built graphs, only as many as can be afforded, without those whose graph fails.
std::vector<space::Architecture> build_within_budget(const Predictor& predictor,
                                                     std::vector<space::Architecture> samples, const Runner& runner);

/// The space's grids, cut to the ranges of `seen`, which may be empty.
space::Grids grids_within(const space::Space& space, const space::Grids& seen);

/// Random architectures, with numbers in the range that the predictor has seen.
std::vector<space::Architecture> sample_within_range(const Predictor& predictor, std::size_t count, std::uint64_t seed);

/// At most `count` of those, each of which keeps to the choices that one output of the label has seen.
std::vector<space::Architecture> sample_seen(const Predictor& predictor, const data::LabelSpec& label,
                                             std::size_t count, std::uint64_t seed);

/// `count` random architectures, with the choices and the ranges of numbers that the output has seen, as far as that
/// leaves them valid.
std::vector<space::Architecture> sample_seen_by(const Predictor& predictor, const Output& output, std::size_t count,
                                                std::uint64_t seed);

/// The predictor must have a model of failure. This is the most chance of failure that is worth a trial: a little above
/// that of the safer part of the space, since some trials fail wherever they are.
double tolerable_failure(const Predictor& predictor, const Runner& runner);

/// For each architecture, whether it lies inside what any output of the label has seen.
std::vector<bool> lie_inside(const Predictor& predictor, const data::LabelSpec& label,
                             const std::vector<space::Architecture>& architectures, const Runner& runner);

}  // namespace archcast::model
