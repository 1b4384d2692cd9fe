#pragma once

// Learns one label in further contexts, from a predictor's outputs for the known ones.

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "data/dataset.hpp"
#include "gp/transfer.hpp"
#include "model/added_context.hpp"
#include "model/predictor.hpp"

namespace archcast::model {

/// The context of the output that is fitted to the rows of all tasks.
inline constexpr const char* pooled_context = "all tasks pooled";

/// Whether extra trees may add to a process. The other spaces have features that were made for them, and there trees
/// were not found to add anything.
bool suits_trees(const StructureFeatures& structure);

/// What a new context of the label builds on: outputs that were trained, and none that were adapted.
std::vector<const Output*> transfer_sources(const Predictor& predictor, const data::LabelSpec& label);

/// The weight of each of those in a new task's shared effect, by how like that its description is. Their mean is 1.
/// Empty if the task has no description, or the label no output for one.
gp::Vector likeness_of_sources(const Predictor& predictor, const data::LabelSpec& label, const data::Context& context);

class Transfer {
 public:
  struct Options {
    std::uint64_t seed = 0;
    int inducing_points = gp::LabelFitOptions().inducing_points;
    bool keep_failed = false;  ///< No label is an accident.
    /// For contexts that are being trained together: the output that was fitted to all their rows, and is their only
    /// source.
    const Output* pooled = nullptr;
    /// What that predicts for one of the dataset's rows without that row's label. NaN if it has not seen the row.
    std::function<double(std::size_t row)> pooled_without;
  };
  struct Result {
    Output output;
    AddedContext added;
  };

  /// Throws a UserError if the label has no sources.
  Transfer(const Predictor& predictor, data::LabelSpec label, Options options, const Runner& runner);

  /// Throws a UserError if the rows are too few, or all equal.
  Result fit(const data::Dataset& dataset, const std::string& context,
             const std::vector<data::Observation>& observations) const;

  /// As gp::most_informative().
  Indices most_informative(std::span<const space::Architecture> architectures, std::size_t measured, int count) const;

 private:
  /// What the source that serves any task is told of this one: its own code if it has one, and else a typical task's.
  TaskCode code_for(const data::Context& context) const;
  gp::TransferInputs inputs(std::span<const space::Architecture> architectures, const TaskCode& task) const;
  gp::TransferPrior prior_for(std::span<const space::Architecture> architectures, const TaskCode& task) const;

  const Predictor& predictor_;
  data::LabelSpec label_;
  Options options_;
  const Runner& runner_;
  std::vector<const Output*> sources_;
  std::vector<RegressorPtr> regressors_;  ///< Those of the sources.
  /// What the sources predict for a sample of the space, by its grids and task. Most contexts need the same.
  mutable std::map<std::pair<space::Grids, TaskCode>, gp::TransferInputs> references_;
};

}  // namespace archcast::model
