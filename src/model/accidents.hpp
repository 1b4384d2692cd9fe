#pragma once

#include <string>
#include <vector>

#include "core/runner.hpp"
#include "data/dataset.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

/// A label that the model can explain only as a time-out, a crash, a slip of units or the like.
struct Accident {
  std::size_t row = 0;
  std::string label;
  double value = 0;
};

/// The labels of the dataset's learned rows that lie far beyond the predictor's own intervals for those rows.
std::vector<Accident> find_accidents(const Predictor& predictor, const data::Dataset& dataset, const Runner& runner);

/// One warning for each label names its accidents. Another says if many latencies look like a time limit.
void warn_of_accidents(const std::vector<Accident>& accidents, const data::Dataset& dataset, const Runner& runner);

/// Makes them unmeasured, for the baselines. Those have no way to tell an accident, and would be too easy to beat.
void remove_accidents(const std::vector<Accident>& accidents, data::Dataset& dataset);

}  // namespace archcast::model
