#pragma once

#include "api/prediction/predicting.hpp"

namespace archcast::api {

/// A row for each operator of each ONNX file, with its time and its `share` of the network's.
PredictedTable predict_operators(const model::Predictor& predictor, const data::Frame& table,
                                 const std::vector<data::Subject>& subjects, const Runner& runner);

}  // namespace archcast::api
