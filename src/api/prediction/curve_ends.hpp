#pragma once

#include "data/frame.hpp"
#include "model/predictor.hpp"

namespace archcast::api {

/// Whether the predictor learned from curves, and the table has their column of steps.
bool has_curves_for(const model::Predictor& predictor, const data::Frame& table);

/// For each row, from its training's steps so far, or before any from its architecture alone. It takes a subject for
/// each row. Throws a UserError for a task or hardware whose curves the predictor has not seen.
model::Predictions predict_from_curves(model::Predictor predictor, const data::Frame& table,
                                       const std::vector<data::Subject>& subjects, const Runner& runner);

/// Makes a table of curves one of their ends. Any other stays as it is.
void keep_ends_of_curves(const model::Predictor& predictor, data::Frame& table);

}  // namespace archcast::api
