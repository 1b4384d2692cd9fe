#pragma once

#include <vector>

#include "search/search.hpp"

namespace archcast::search {

/// The problem that a search's options put to its predictors. Throws a UserError for a label or context that none has,
/// or for numbers that the search may not take.
Problem pose_problem(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                     const Runner& runner);

// Each of these throws a UserError if its part of an aim is wrong.

/// Whether the predictors can predict for architectures that a search makes up.
void check_searchable(const std::vector<model::Predictor>& predictors);
void check_named_numbers(const space::Space& space, const std::map<std::string, std::vector<double>>& numbers);

}  // namespace archcast::search
