#pragma once

// Labels that lie beyond a wide gap on the poor side of all others: those of trainings that diverged, of networks that
// cannot learn, and of time-outs. Timings can lie beyond one on the good side too. Where the architecture tells which
// rows those are, they are a regime with a chance. The others are accidents. They count toward the rate of those, and
// say nothing of their architecture's usual label.

#include <functional>
#include <optional>

#include "gp/fitting.hpp"

namespace archcast::gp {

/// Where the labels beyond such a gap start, if there is one.
std::optional<CollapseEdge> find_gap(const data::LabelSpec& label, std::vector<double> labels);

/// Fits a model to some rows of the samples, which has no collapsed regime.
using FitRows = std::function<LabelFit(const Indices& rows)>;

/// The model that `fit_ordinary` makes of all rows but accidents, with the collapsed regime if there is one. The
/// samples' targets are labels. With `keep_failed`, no row is an accident.
LabelFit fit_with_collapse(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples,
                           bool keep_failed, std::uint64_t seed, const FitRows& fit_ordinary);

}  // namespace archcast::gp
