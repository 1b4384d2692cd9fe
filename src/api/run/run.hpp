#pragma once

#include <string>

#include "api/calls.hpp"
#include "core/json.hpp"

namespace archcast::api {

/// A model, with what its run remembers of how it was trained.
struct Run {
  model::Predictor predictor;
  Path name;  ///< What messages call it.
  Json identity =
      Json::object();  ///< The settings saved in its folder, such as how tables are read. Empty for a model file.

  /// `path` is a model file, an export, a run folder, or a folder of exports.
  static Run load(const Path& path, const Runner& runner);

  /// Throws a UserError if it has only a score model.
  void require_outputs() const;
};

using Runs = std::vector<const Run*>;

/// The identity of the run folder at `path`. It is empty for anything else.
Json identity_of_run(const Path& path);

/// A user's choice of task and hardware. Blank leaves each row its own.
struct ContextChoice {
  std::string task;
  std::string hardware;

  data::Context resolve() const { return choose_context(task, hardware); }
};

}  // namespace archcast::api
