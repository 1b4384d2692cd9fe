#pragma once

// The calls that need both a model's own code and the backend. The front ends use these, beside Predictor::predict(),
// model::adapt() and eval::evaluate().

#include <string>
#include <vector>

#include "model/fit.hpp"
#include "model/journal.hpp"
#include "search/breeding.hpp"
#include "search/search.hpp"

namespace archcast::api {

/// Gives the backend's networks, or says that they need the full build.
model::Networks backend_networks();

/// `run` is a model file, an export, a run folder, or a folder of exports.
model::Predictor load_predictor(const Path& run, const Runner& runner);

/// model::fit(). The light build goes on without a network where that would only have been tried.
model::Predictor fit_predictor(const data::Dataset& dataset, model::FitOptions options, const Runner& runner,
                               model::Journal& journal);

/// search::find_best(), with diffusion if the build has it.
search::SearchResult run_search(const std::vector<model::Predictor>& predictors, const search::SearchOptions& options,
                                const Runner& runner);

/// An optimiser's candidates from the last score model among the predictors. Empty if there is none, and in the light
/// build.
search::Architectures score_model_samples(const std::vector<model::Predictor>& predictors, std::uint64_t seed,
                                          const Runner& runner);

}  // namespace archcast::api
