#pragma once

#include <span>
#include <vector>

#include "model/support.hpp"
#include "model/task_features.hpp"

namespace archcast::model {

/// The rows that one output learns from.
struct SeenRows {
  std::vector<const space::Architecture*> architectures;
  std::vector<double> labels;
};

/// What an output that is fitted to these rows has seen.
Support fit_support(const data::LabelSpec& label, const SeenRows& rows, const StructureFeatures& structure);

/// The same for an adapted output, which also knows what its most alike source has seen.
Support fit_adapted_support(const data::LabelSpec& label, const SeenRows& rows, const StructureFeatures& structure,
                            const Support& source);

/// For an output that serves any task: the range of its tasks' numbers of classes. The logarithm of that number is the
/// entry `column` of a task's code.
Range fit_class_range(const Support& support, const SeenRows& rows, std::vector<double> class_counts,
                      std::int64_t column);

/// For such an output too: adds the range of each task feature, among these tasks' codes. `labels` are some of theirs.
void add_description_ranges(Support& support, const std::vector<double>& labels, const TaskFeatures& features,
                            const std::vector<TaskCode>& codes);

/// For an output of the first release, which recorded only the values of its numbers. `deviation` is the label's.
Support support_of_numbers(const data::LabelSpec& label, const space::Space& space, const space::Grids& numbers,
                           double deviation);

/// For each numeric variable, its only value, or `unstated` if it had several.
space::Numbers constant_numbers(const space::Grids& numbers);

}  // namespace archcast::model
