#pragma once

#include "api/run/context_choice.hpp"

#include <string>

#include "api/calls.hpp"
#include "api/run/folder.hpp"
#include "api/run/rows.hpp"
#include "core/json.hpp"

namespace archcast::api {

/// A model, with what its run remembers of how it was trained. It needs no folder, and threads may share it.
struct Run {
  model::Predictor predictor;
  Path name;  ///< What messages call it.
  Json identity =
      Json::object();  ///< The settings saved in its folder, such as how tables are read. Empty for a model file.

  RunRows rows;  ///< A model file has none.

  /// `path` is a model file, an export, a run folder, or a folder of exports.
  static Run load(const Path& path, const Runner& runner);
  /// The same without its rows, for work that does not read them.
  static Run load_model(const Path& path, const Runner& runner);

  /// Gives its space the runner's function for networks, if there is one and the space has points.
  void use_network(const Runner& runner);
  /// Writes a model file if the name ends in .safetensors, and otherwise a new run folder with no TorchScript or
  /// report.
  void save(const Path& path) const;
  /// Writes the model file, and in the full build the TorchScript export of each model in it.
  void write_models(const RunFolder& folder) const;

  /// Its rows, parsed. Nothing if it has none.
  std::optional<data::Dataset> dataset(const Runner& runner) const;
  /// The architectures that its score model was not given.
  std::vector<space::Architecture> score_test_rows() const;
  /// Drops the columns of its rows that its predictor does not read.
  void keep_used_columns();

  /// Throws a UserError if it has only a score model.
  void require_outputs() const;
};

using Runs = std::vector<const Run*>;

/// What messages call a run that has not been saved.
inline constexpr const char* unsaved_name = "the model";

}  // namespace archcast::api
