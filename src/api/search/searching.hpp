#pragma once

#include "api/search/goals.hpp"
#include "api/search/task_change.hpp"
#include "api/search/verification.hpp"

namespace archcast::api {

struct SearchRequest {
  AimArguments aim;
  std::string space;             ///< As parse_space() takes it. Blank for that of the runs.
  search::SearchOptions search;  ///< All but its aim.
  RuntimeChoice runtime;         ///< If it has a name, the results are timed there.
  Path out;  ///< Where the table will be written, which paths in it start from. Empty for the working directory.
  Runner runner;
};

using Candidates = std::vector<const search::Candidate*>;

struct FinishedSearch {
  search::SearchOptions options;
  search::SearchResult found;
  std::optional<Verification> verified;
  data::Frame table;  ///< A row for each result.
  std::optional<TaskChange> task_change;

  /// The best first.
  Candidates results() const;
};

/// Each label comes from the first run that has it.
FinishedSearch search_and_verify(const Runs& runs, const SearchRequest& request);

}  // namespace archcast::api
