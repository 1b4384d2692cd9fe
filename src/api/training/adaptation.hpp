#pragma once

#include <map>

#include "api/run/run.hpp"
#include "data/dataset.hpp"
#include "data/frame.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"
#include "model/adapt.hpp"
#include "model/added_context.hpp"
#include "model/predictor.hpp"

namespace archcast::api {

struct AdaptRequest {
  io::Input table;
  ContextChoice context;  ///< Names for the new hardware and task.
  std::string space;      ///< That of the table, if it is a sibling of the run's.
  bool update = false;
  io::ReadOptions read;
  Runner runner;
  std::uint64_t seed = 0;
};

struct AdaptedRun {
  Run run;
  std::vector<model::AddedContext> added;
  data::Dataset dataset;    ///< The new rows.
  bool of_sibling = false;  ///< They are of another width than the earlier run, so the new one has only them.
};

/// A run that also knows each hardware or task in the table.
AdaptedRun adapt(const Run& run, const AdaptRequest& options);

/// One sentence on the new context, and the known one that is most like it.
std::string describe_added(const model::AddedContext& added);

}  // namespace archcast::api
