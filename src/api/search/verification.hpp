#pragma once

#include "api/networks/runtimes.hpp"
#include "search/search.hpp"

namespace archcast::api {

struct VerifiedResult {
  search::Candidate candidate;
  double latency_ms = 0;  ///< As measured.
};

struct Verification {
  std::vector<VerifiedResult> results;  ///< Those whose measured latency meets the limits, the best first.
  std::size_t timed = 0;
  std::size_t broke_the_limit = 0;
  double usual_ratio = unmeasured;  ///< The median of measured over predicted latency.
};

/// Times the results of a search. While too few of them meet its limit on latency, it searches again under a limit that
/// allows for the errors seen so far. The threads and batch are those that the latency was learned at, unless the
/// runner has threads. Throws a UserError if none meets the limit.
Verification verify_search(const std::vector<model::Predictor>& predictors, search::SearchOptions options,
                           const search::SearchResult& first, const RuntimeChoice& choice, const Runner& runner);

}  // namespace archcast::api
