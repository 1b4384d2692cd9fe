#pragma once

#include "data/profile.hpp"
#include "jobs/predict.hpp"

/// The ways of `predict` that go through the layer model. Each gives the table to write.
namespace archcast {

/// Adds LABEL_pred, LABEL_lo and LABEL_hi.
void add_estimates(Table& table, const std::string& label, const std::vector<Estimate>& estimates);

/// The rows of a layer or block table, with each label, and `outside` for those that are extrapolated.
Table predict_parts(Predictor& predictor, const Table& table, Level level, const PredictOptions& options);
/// A row for each network and hardware of a layer table.
Table predict_networks(Predictor& predictor, const Table& layers, const PredictOptions& options);
/// A layer table of the architectures, with each layer's `share` of its network's sum.
Table predict_breakdown(Predictor& predictor, const Table& table, const std::vector<Subject>& subjects,
                        const PredictOptions& options);

}  // namespace archcast
