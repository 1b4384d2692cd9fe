// Fits and adapts the latency head.
#pragma once

#include "model/operators/timings.hpp"
#include "model/predictor.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::model {

struct OperatorFit {
  Output output;
  /// The latency of each network, and what a model that had not seen its family predicted.
  std::vector<double> left_out_labels;
  data::Estimates left_out;
  std::string most_alike;  ///< The source whose predictions follow the timings best.
  double correlation = 0;
};

/// The label's outputs that are sums over operators.
std::vector<const Output*> rate_outputs(const Predictor& predictor, const std::string& label = data::latency_label);

/// Those, which new hardware can start from. Throws a UserError if there are none.
std::vector<const Output*> operator_sources(const Predictor& predictor, const data::LabelSpec& label);

/// With `sources`, it starts from a blend of their rates, and moves as far as the timings justify.
OperatorFit fit_operator_model(const std::string& hardware, const HardwareTimings& timings,
                               const std::vector<const Output*>& sources, bool edges, const Runner& runner);

}  // namespace archcast::model
