#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "data/dataset.hpp"
#include "model/added_context.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

struct AdaptOptions {
  bool update = false;  ///< A context that the predictor already knows may be replaced.
  std::uint64_t seed = 0;
};

struct Adaptation {
  Predictor predictor;
  std::vector<AddedContext> added;
};

/// A predictor with a further output for each label and context in the dataset's learned rows. All others stay as they
/// are. The dataset's labels must be among the predictor's.
Adaptation adapt(const Predictor& predictor, const data::Dataset& dataset, const AdaptOptions& options,
                 const Runner& runner);

}  // namespace archcast::model
