#pragma once

#include <span>
#include <string>

#include "model/predictor.hpp"

namespace archcast::api {

/// A user's choice of task and hardware. Blank leaves each row its own.
struct ContextChoice {
  /// A name, a folder of images, a feature file, or classes separated by spaces. Task features may follow it or take
  /// its place, as in "birds,instances=500".
  std::string task;
  std::string hardware;

  /// What that stands for, to these predictors. A folder's images are embedded as theirs were.
  data::Context resolve(std::span<const model::Predictor> predictors, const Runner& runner) const;
  data::Context resolve(const model::Predictor& predictor, const Runner& runner) const {
    return resolve({&predictor, 1}, runner);
  }
};

}  // namespace archcast::api
