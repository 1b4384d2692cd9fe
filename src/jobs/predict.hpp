#pragma once

#include "io/sources.hpp"
#include "jobs/inference.hpp"
#include "jobs/outcome.hpp"

/// The commands that use a trained run. `run` is a run folder or an exported file.
namespace archcast {

struct PredictOptions {
  Path run;
  Path table;
  Path out;
  ReadOptions read;
  ContextChoice context;
  ComputeOptions compute;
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

struct ExportOptions {
  Path run;
  Path out;
};

/// Checks that the run's TorchScript file loads, and copies it.
Outcome export_run(const ExportOptions& options);

}  // namespace archcast
