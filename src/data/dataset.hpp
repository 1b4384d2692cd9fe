#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/context.hpp"
#include "data/label_spec.hpp"
#include "data/operator_timings.hpp"
#include "data/profile.hpp"
#include "data/split.hpp"
#include "data/tasks.hpp"
#include "space/variable.hpp"

namespace archcast::data {

/// The mean of the repeated measurements of one subject.
struct Observation {
  std::size_t row;  ///< The first of the repeats.
  double value;
  std::vector<double> repeats;  ///< Each measurement, if there are several.
};

/// Typed rows to learn from or to evaluate on: labelled architectures, measured layers, or both.
struct Dataset {
  space::SpacePtr space;
  std::vector<LabelSpec> labels;
  std::vector<Subject> subjects;
  std::vector<std::vector<double>> values;  ///< [label][subject], with `unmeasured` for a missing label.
  Split split;                              ///< The part that each subject is in.

  Strings features;       ///< The known features, which every subject has.
  Strings task_features;  ///< The columns that describe the tasks.

  /// Layers, blocks, and networks that are given as lists of layers.
  std::vector<Measurement> measurements;
  Split measurement_split;
  /// In the space `onnx`, the timed parts of networks.
  std::vector<OperatorTiming> operators;

  /// Image features of the tasks' classes. With them, one model serves every task.
  std::optional<ClassFeatures> class_features;

  std::string name = "the data";  ///< What messages call it.
  RowPlace place = numbered_row;

  std::optional<std::size_t> find_label(const std::string& label) const;
  Indices all_rows() const;
  /// The known features, and then the task features.
  Strings feature_columns() const;

  /// The label's measurements among `rows`, by task or hardware, with repeats averaged.
  std::map<std::string, std::vector<Observation>> observations(std::size_t label, const Indices& rows) const;

  /// Throws a UserError if some rows name the label's task or hardware and others do not. Such a blank is more likely a
  /// slip than a context of its own.
  void check_contexts(std::size_t label) const;
};

/// Bytes that are equal for architectures which a split must keep together. Those may differ in their resolution.
std::string split_identity(const space::Space& space, const space::Architecture& architecture);

/// For each numeric variable, the value for rows that state none: the only one that is stated, or else the space's
/// usual one.
space::Numbers usual_numbers(const std::vector<Subject>& subjects, const space::Space& space);
void fill_unstated(std::vector<Subject>& subjects, const space::Numbers& usual);

}  // namespace archcast::data
