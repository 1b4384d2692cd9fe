#pragma once

#include "model/output.hpp"

namespace archcast::model {

/// For the precisions that a latency head has no timings in, it takes the mean of the others that have: how much
/// faster or slower than float32 each kind of operator is there. Their spread is added to its uncertainty. Any other
/// output stays as it is.
void borrow_precisions(Output& output, const std::vector<const Output*>& others);

}  // namespace archcast::model
