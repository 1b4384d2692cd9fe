#pragma once

#include <string>
#include <vector>

#include "core/runner.hpp"
#include "data/dataset.hpp"

namespace archcast::model {

/// A label that looks like a time-out, a crash or a diverged training.
struct FailedLabel {
  std::size_t row = 0;
  std::string label;
  double value = 0;
};

/// Finds the labels that lie far from most others, and far from those of architectures like their own. Those in learned
/// rows are made unmeasured. Those in test rows stay, since no figure may be improved by dropping its worst rows. One
/// warning for each label names them.
///
/// A failure that structure explains, such as that of a cell whose input is cut off, is a true label and is kept.
std::vector<FailedLabel> set_failures_aside(data::Dataset& dataset, const Runner& runner);

}  // namespace archcast::model
