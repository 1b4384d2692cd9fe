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
  Path table;
  Path out;
  io::ReadOptions read;
  ContextChoice context;
  Runner runner = console_runner();
  bool per_network = false;  ///< Adds a layer table up.
  bool per_layer = false;    ///< Breaks architectures down.
};

/// Writes the table's rows in order, with LABEL_pred, LABEL_lo and LABEL_hi for each label.
Outcome predict(const PredictOptions& options);

/// Adds those columns to a table that has a row for each estimate.
void add_estimate_columns(data::Table& table, const model::Predictions& predictions);

}  // namespace archcast::cli
