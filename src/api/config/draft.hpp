#pragma once

// Guesses the space and the labels of a table, as the values of a config.

#include "core/runner.hpp"
#include "data/database.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::api {

struct DraftOptions {
  io::ReadOptions read;
  // The columns whose roles the caller knows.
  Strings labels;
  Strings variables;
  Strings task_features;
  std::string step;  ///< In a table of curves.
};

struct ConfigDraft {
  data::Database database;
  Json space;                    ///< Null if the database has no architectures.
  Json labels = Json::object();  ///< What each is, by its name.
  Strings further_labels;        ///< Other results that could be predicted.
  Strings remarks;               ///< For the user: what was guessed, and what was left out.
};

/// Throws a UserError if it finds no variable or no result, or cannot tell them apart.
ConfigDraft draft_config(const io::Input& input, DraftOptions options, const Runner& runner);

}  // namespace archcast::api
