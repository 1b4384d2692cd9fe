#pragma once

#include <vector>

#include "api/networks/building.hpp"
#include "api/networks/timing_rows.hpp"
#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "measure/timing.hpp"
#include "neural/supernet/accuracy.hpp"

/// The `measure` commands. Each adds to its output, and skips what that already has for the same hardware.
namespace archcast::cli {

struct MeasureOptions : api::TimingRequest {
  // These are for networks only.
  Paths sources;  ///< In place of the selection's one table.
  bool profile = false;
  Path emit;  ///< A folder to write them into, instead of timing them.
  api::BuildOptions build{api::NetworkFormat::torchscript};
};

Outcome measure_networks(const MeasureOptions& options);

/// The table's layers, `count` random ones of six workloads, or else the distinct layers of the space.
Outcome measure_layers(const MeasureOptions& options);

struct AccuracyOptions : api::Selection {
  neural::ScoringOptions scoring;
  Path task_table;                  ///< Tasks as rows of `classes`, with an optional `task`.
  int tasks = 0;                    ///< How many to sample instead. With none, all classes make one task.
  std::pair<int, int> ways{5, 20};  ///< The least and most classes in a sampled task.
  int apart = 0;                    ///< So many classes share no task with the others.
  int tasks_each = 0;               ///< If not 0, each subnet gets rows for only so many of the tasks.
  bool halves = false;
  std::uint64_t seed = 0;
};

/// A row for each subnet and task.
Outcome measure_accuracy(const AccuracyOptions& options);

struct ProxyOptions : api::Selection {
  io::ModelInputs inputs;
  std::uint64_t seed = 0;
};

Outcome measure_proxies(const ProxyOptions& options);

struct OpsOptions {
  Path out;       ///< Where to write the fixtures, if anywhere.
  Path check;     ///< Another runtime's outputs, to check instead of this device's.
  Path fixtures;  ///< For those, if they are not in the same file.
  Runner runner = console_runner();
  std::uint64_t seed = 0;
};

/// Checks operators against plain loops in double precision. The outcome has failed if any differs.
Outcome measure_ops(const OpsOptions& options);

}  // namespace archcast::cli
