#pragma once

#include "cli/commands/run_arguments.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "io/read_options.hpp"
#include "model/predictor.hpp"

namespace archcast::cli {

struct PredictOptions {
  Path run;
  Paths tables;
  Path out;
  io::ReadOptions read;
  ContextChoice context;
  Runner runner = console_runner();
  bool per_network = false;  ///< Adds a layer table up.
  bool per_layer = false;    ///< Breaks architectures down.
};

/// Writes the table's rows in order, with LABEL_pred, LABEL_lo, LABEL_hi and LABEL_outside for each label.
Outcome predict(const PredictOptions& options);

struct PredictedTable {
  data::Table table;
  Json outside = Json::object();  ///< For each label that any row was given, how many rows lie outside.

  /// Adds those columns. The table must have a row for each estimate.
  void add(const model::Predictions& predictions);
};

}  // namespace archcast::cli
