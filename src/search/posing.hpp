#pragma once

#include <vector>

#include "search/search.hpp"

namespace archcast::search {

/// The problem that a search's options put to its predictors. Throws a UserError for a label or context that none has,
/// or for numbers that the search may not take.
Problem pose_problem(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                     const Runner& runner);

}  // namespace archcast::search
