#pragma once

/// The ways of `predict` that go through the layer model. Each gives the table to write.

#include "api/prediction/predicting.hpp"
#include "data/profile.hpp"
#include "model/predictor.hpp"

namespace archcast::api {

/// The rows of a layer or block table, with each label, and `outside` for those that are extrapolated.
PredictedTable predict_parts(const model::Predictor& predictor, const data::Frame& table, data::Level level,
                             const PredictOptions& options);
/// A row for each network and hardware of a layer table.
PredictedTable predict_networks(const model::Predictor& predictor, const data::Frame& layers,
                                const PredictOptions& options);
/// A layer table of the architectures, with each layer's `share` of its network's sum.
PredictedTable predict_breakdown(const Run& run, const data::Frame& table, const std::vector<data::Subject>& subjects,
                                 const PredictOptions& options);

}  // namespace archcast::api
