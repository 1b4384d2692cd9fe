#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "data/context.hpp"
#include "data/profile.hpp"

namespace archcast::eval {

/// Rows that a baseline learns from or predicts. `inputs` gives the features of one.
struct BaselineRows {
  Strings groups;              ///< For each row, its task or hardware.
  std::vector<double> labels;  ///< Needed only to learn from.
  std::function<std::vector<double>(std::size_t row)> inputs;
};

/// Ridge regression, with a model for each group that `learned` has, and one over all its rows for other groups. Empty
/// if there are too few rows for that.
std::vector<double> predict_baseline(const BaselineRows& learned, const BaselineRows& wanted, bool logarithmic);

/// The inputs of the baselines for architectures, by name. "macs" is a line in log MACs, and "ridge" is linear in the
/// node matrix and the numbers. With `counts_classes`, "classes_macs" also knows how many classes a task has. For ONNX
/// files, "costs" is linear in log MACs, traffic and parameters.
std::map<std::string, std::function<std::vector<double>(const data::Subject&)>> architecture_baselines(
    const space::Space& space, bool counts_classes);

/// The same for layers, blocks and networks. Here "ridge" has the log costs, and each operator's share of the layers.
std::map<std::string, std::function<std::vector<double>(const data::Measurement&)>> layer_baselines();

}  // namespace archcast::eval
