#pragma once

#include <optional>
#include <vector>

#include "data/split.hpp"
#include "nn/predictor_info.hpp"

namespace archcast {

/// A table's labels, arranged for a model with an output for each head. An example is an architecture with a task, so
/// one that was measured on nine devices goes through the encoder once.
struct Examples {
  struct Labels {
    std::vector<std::int64_t> examples;
    std::vector<double> values;
  };
  struct Set {
    std::vector<Architecture> architectures;
    std::vector<std::int64_t> tasks;  ///< Positions in `Examples::tasks`. 0 where no label needs one.
    std::vector<Labels> heads;
  };

  PredictorInfo info;
  Set train;
  Set valid;
  std::vector<Members> tasks;
  std::size_t train_tasks = 0;  ///< Those of training rows come first.
};

/// Every subject needs its resolution. Throws a UserError if a head has too few labels, or only one value.
/// With `features`, labels that depend on the task get one head for all tasks.
Examples gather_examples(const LabelTable& data, const Split& split, const Space& space,
                         const std::optional<ClassFeatures>& features);

}  // namespace archcast
