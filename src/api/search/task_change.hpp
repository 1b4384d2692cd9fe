#pragma once

#include <optional>
#include <string>

#include "core/json.hpp"
#include "search/search.hpp"

namespace archcast::api {

/// How a search for one task compares with one for no task, which goes by the ranking that all tasks share.
struct TaskChange {
  std::string label;
  double kendall = 0;  ///< Between the two rankings, on random architectures or on the candidates.
  std::size_t results = 0;
  /// How many of those the shared ranking picks too, among the best that were looked at. Only for a single goal.
  std::optional<std::size_t> also_shared;
  bool same_order = false;  ///< It picks them all, in their order.

  std::string describe() const;
  Json to_json() const;
};

/// Nothing unless a goal is for a task, and its predictor has a ranking for no task too.
std::optional<TaskChange> measure_task_change(const search::SearchResult& found, const search::SearchOptions& options,
                                              const Runner& runner);

}  // namespace archcast::api
