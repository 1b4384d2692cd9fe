#pragma once

// Guesses the space and the labels of a table, as YAML for a config.

#include "data/database.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::api {

/// The parts of a config that depend on its table.
struct ConfigDraft {
  std::string space;    ///< What follows "space:".
  std::string labels;   ///< Lines under `data`.
  std::string remarks;  ///< For the user: what was guessed, and what was left out.
};

struct DraftedTable {
  data::Database database;
  ConfigDraft draft;  ///< Blank if the database has no architectures.
};

/// If the caller knows the `labels`, they are not taken for variables, and the draft lists none.
DraftedTable draft_config(const io::Input& input, const io::ReadOptions& read, const Strings& labels = {});

/// The text as a YAML value in quotes.
std::string yaml_string(const std::string& text);
/// The text as a YAML value, in quotes unless it is a plain word or a number.
std::string yaml_text(const std::string& text);

}  // namespace archcast::api
