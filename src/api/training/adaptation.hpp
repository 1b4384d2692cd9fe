#pragma once

#include <map>

#include "api/run/run.hpp"
#include "data/dataset.hpp"
#include "data/frame.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"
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

/// What `adapt` learns from, read and checked.
struct AdaptInput {
  model::Predictor predictor;  ///< The run's, made ready for the new rows.
  data::Frame table;           ///< The rows of architectures. It may be empty.
  data::Dataset dataset;       ///< Its messages refer to `table`.
  bool of_sibling = false;     ///< The rows are of another width than the run.

  AdaptInput(const Run& run, const AdaptRequest& options);
  AdaptInput(const AdaptInput&) = delete;
  AdaptInput(AdaptInput&&) = delete;
  AdaptInput& operator=(const AdaptInput&) = delete;
  AdaptInput& operator=(AdaptInput&&) = delete;
  ~AdaptInput() = default;

  /// The new run's split table and graphs, by their names in its folder. The table has the `earlier` rows, less the
  /// labels of contexts that were updated, and then the new ones.
  std::map<std::string, std::string> row_files(data::Frame earlier) const;
};

/// One sentence on the new context, and the known one that is most like it.
std::string describe_added(const model::AddedContext& added);

}  // namespace archcast::api
