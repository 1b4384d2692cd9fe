#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "data/dataset.hpp"
#include "data/tasks.hpp"
#include "gp/warp.hpp"
#include "model/output.hpp"
#include "model/regressor.hpp"
#include "model/task_features.hpp"

namespace archcast::model {

/// A dataset's labels of architectures, arranged by output. An example is an architecture with a task, so one that was
/// measured on nine devices goes through the network once.
struct Examples {
  struct Measurement {
    std::size_t example = 0;
    double value = 0;
  };
  struct Labels {
    Indices examples;
    std::vector<double> values;             ///< For each of those, the mean of its measurements.
    std::vector<Measurement> measurements;  ///< One for each repeat.
  };
  struct Set {
    std::vector<space::Architecture> architectures;
    std::vector<std::int64_t> tasks;  ///< Positions in `Examples::tasks`. 0 where no label needs one.
    std::vector<Labels> outputs;
  };

  space::SpacePtr space;
  std::vector<Output> outputs;  ///< They have no regressors yet.
  std::vector<gp::Warp> warps;  ///< For each output, the scale on which the network learns it, if there is one.
  Set train;
  Set valid;

  data::TaskCatalog catalog;
  TaskFeatures task_features;          ///< Empty unless the network reads them.
  std::vector<data::Members> tasks;    ///< The classes of each task, which are none if it has no images.
  std::vector<TaskCode> descriptions;  ///< The code of each task's features, which is empty if there are none.
  std::size_t train_tasks = 0;         ///< The tasks of training rows come first.

  TaskCode task_code(std::size_t task, const Encoder& encoder, const Runner& runner) const;
};

using TasksByLabel = std::map<std::size_t, std::set<std::string>>;

/// Gathers the labels at these positions of the dataset. Throws a UserError if an output has too few labels, or only
/// one value. With class features or `task_features`, a label that depends on the task gets one output for all tasks.
/// The tasks in `left_aside`, which goes by the position of the label, get none.
Examples gather_examples(const data::Dataset& dataset, const Indices& labels, const TasksByLabel& left_aside = {},
                         TaskFeatures task_features = {});

}  // namespace archcast::model
