#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/runner.hpp"
#include "data/context.hpp"
#include "data/estimate.hpp"
#include "data/label_spec.hpp"
#include "data/profile.hpp"
#include "data/tasks.hpp"
#include "model/batch.hpp"
#include "model/output.hpp"
#include "model/regressor.hpp"
#include "model/score_model.hpp"
#include "model/task_features.hpp"
#include "space/variable.hpp"

namespace archcast::model {

struct CurveModels;

/// An estimate of each label for each row.
struct Predictions {
  Strings labels;
  std::vector<data::Estimates> estimates;  ///< [label][row]
};

/// A trained model, in memory. It is cheap to copy, and threads may share it.
struct Predictor {
  space::SpacePtr space;
  std::vector<data::LabelSpec> labels;  ///< The labels that it predicts for architectures.
  std::vector<Output> outputs;
  Features features;

  space::Numbers usual_numbers;  ///< For rows that state none.
  space::Grids
      seen_numbers;  ///< The values in the rows that its Gaussian processes learned from. Empty if it has none.
  data::Extractor extractor;  ///< What made the image features of its tasks. Its width is 0 if it has none.
  data::TaskCatalog catalog;
  TaskFeatures task_features;

  std::shared_ptr<const ScoreModel> score_model;  ///< Null if it has none.
  std::shared_ptr<const CurveModels> curves;      ///< Null unless it learned from a table of curves.

  /// One that predicts nothing yet.
  static Predictor for_space(const space::SpacePtr& space, std::vector<KnownFeature> known = {},
                             bool of_graphs = false);
  /// The same predictor in a space with the same variables, which may have other constraints, or a user's function.
  Predictor in_space(const space::SpacePtr& other) const;
  /// Whether its predictions need graphs that only a user's function can make.
  bool needs_built_graphs() const;

  /// A usual number that lies beyond all the values that were seen gives way to the middle one of those.
  void keep_usual_numbers_within(const space::Grids& seen);

  /// Null if it has no such label.
  const data::LabelSpec* find_label(const std::string& name) const;
  /// The outputs of a label, but for the shared one and those that are only sources.
  std::vector<const Output*> outputs_of(const std::string& label, Input input = Input::architectures) const;
  /// The output for rows that name no task. Null unless the label was learned on several.
  const Output* shared_output(const std::string& label) const;
  /// The output for a new task that its task features describe. Null if there is none, or the network reads those.
  const Output* described_output(const std::string& label) const;
  /// The known features, and then the task features.
  Strings feature_columns() const;
  /// Output::quality_warning() of each current output that has one.
  Strings quality_warnings() const;
  /// The labels that it predicts for layers.
  Strings layer_labels() const;

  /// Every label for each subject, whose numbers must all be stated. One whose graph cannot be built gets no estimates.
  /// A row that names no task gets the shared ranking, and one that names no hardware, where there are several, no
  /// estimate of the labels that need it. Throws a UserError for an unknown task or hardware, or if a row gets no
  /// estimate at all.
  Predictions predict(std::span<const data::Subject> subjects, const Runner& runner,
                      const data::RowPlace& place = data::numbered_row) const;
  /// The same for architectures that share a context.
  Predictions predict(std::span<const space::Architecture> architectures, const data::Context& context,
                      const Runner& runner) const;
  /// The same for layers, blocks and networks, with the labels given.
  Predictions predict(std::span<const data::Measurement> layer_lists, const Strings& wanted, const Runner& runner,
                      const data::RowPlace& place = data::numbered_row) const;

  /// For evaluation: one label of each subject. A task or hardware that was not learned from gets the shared ranking,
  /// or the mean over those that were.
  data::Estimates predict_label(const data::LabelSpec& label, std::span<const data::Subject> subjects,
                                const Runner& runner, const data::RowPlace& place) const;
};

}  // namespace archcast::model
