#pragma once

#include "data/frame.hpp"
#include "model/predictor.hpp"

namespace archcast::api {

/// Whether the predictor learned from curves, and the table has their column of steps.
bool has_curves_for(const model::Predictor& predictor, const data::Frame& table);

/// Replaces each row's predictions with those from its training's steps so far. It takes a subject for each row. Throws
/// a UserError for a task or hardware whose curves the predictor has not seen.
void predict_from_curves(const model::Predictor& predictor, const data::Frame& table,
                         const std::vector<data::Subject>& subjects, model::Predictions& predictions,
                         const Runner& runner);

/// Makes a table of curves one of their ends. Any other stays as it is.
void keep_ends_of_curves(const model::Predictor& predictor, data::Frame& table);

}  // namespace archcast::api
