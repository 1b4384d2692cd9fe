#pragma once

#include "io/sources.hpp"
#include "jobs/inference.hpp"
#include "jobs/outcome.hpp"

/// The commands that use a trained run. `run` is a run folder or an exported file.
namespace archcast {

/// Reads a table to use with a run. The run's own mapping of columns applies if the table has those headers.
Database read_for_run(const Path& table, const Path& run, const Predictor& predictor, ReadOptions read);
/// Keeps an output from replacing the run's files or the table.
void check_not_input(const Path& out, const Path& run, const Path& table = {});

struct PredictOptions {
  Path run;
  Path table;
  Path out;
  ReadOptions read;
  ContextChoice context;
  ComputeOptions compute;
  bool per_network = false;  ///< Adds a layer table up.
  bool per_layer = false;    ///< Breaks architectures down.
};

/// Writes the table's rows in order, with LABEL_pred, LABEL_lo and LABEL_hi for each label.
Outcome predict(const PredictOptions& options);

struct EvalOptions {
  Path run;
  Path table;  ///< Empty for the run's test split.
  ReadOptions read;
  ContextChoice context;
  ComputeOptions compute;
  std::uint64_t seed = 0;  ///< Of the bootstrap.
};

/// The JSON has the layout of metrics.json.
Outcome eval(const EvalOptions& options);

}  // namespace archcast
