#pragma once

// What training does with a table of curves. The dataset has a row for each training, as CurveTable::ends() gives them.

#include "data/curves.hpp"
#include "data/dataset.hpp"
#include "model/curve_model.hpp"

namespace archcast::api {

/// Gives each training that was cut short, and is not held out, a label drawn from the forecast of its curve. Without
/// them, the model would know only trainings that were good enough to go on.
void impute_ends(data::Dataset& dataset, const data::CurveTable& curves, std::uint64_t seed);

/// From the trainings that are not held out.
std::vector<model::CurveModel> fit_curve_models(const data::Dataset& dataset, const data::CurveTable& curves,
                                                const model::StructureFeatures& structure, std::uint64_t seed,
                                                const Runner& runner);

}  // namespace archcast::api
