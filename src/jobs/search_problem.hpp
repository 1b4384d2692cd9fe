#pragma once

#include <list>

#include "jobs/search.hpp"

namespace archcast {

/// The models that a search was given, and the problem that its options pose to them.
struct PosedSearch {
  std::list<Predictor> predictors;
  std::optional<Generator> generator;
  Problem problem;

  /// Throws a UserError for runs of different spaces, and for a label, task or hardware that none predicts.
  explicit PosedSearch(const SearchOptions& options);
};

}  // namespace archcast
