#pragma once

#include <functional>

#include "gp/matrix.hpp"

namespace archcast::gp {

/// A function's value at some point, with its gradient there.
struct Loss {
  double value = 0;
  Vector gradient;
};

/// A local minimum, by Boost's L-BFGS. It stops after `most_steps`, or once a step gains less than `tolerance`. The
/// first step is the gradient itself, so the loss should be scaled to a curvature of about 1.
Vector minimise(const std::function<Loss(const Vector&)>& loss, const Vector& start, int most_steps, double tolerance);

}  // namespace archcast::gp
