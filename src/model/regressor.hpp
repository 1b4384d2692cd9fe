#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/json.hpp"
#include "data/estimate.hpp"
#include "gp/distribution.hpp"
#include "io/safetensors.hpp"
#include "model/batch.hpp"

namespace archcast::model {

class Regressor;
using RegressorPtr = std::shared_ptr<const Regressor>;

/// A model file that is being written, as one regressor sees it.
struct RegressorWriter {
  io::TensorMap& tensors;
  std::string prefix;  ///< What the names of this regressor's own tensors start with.
  /// The regressors that have been saved before, which it may refer to by position.
  const std::vector<RegressorPtr>& earlier;

  Indices positions_of(const std::vector<RegressorPtr>& regressors) const {
    Indices positions;
    for (const RegressorPtr& regressor : regressors)
      positions.push_back(std::ranges::find(earlier, regressor) - earlier.begin());
    return positions;
  }
};

/// Predicts one label in one context. A regressor never changes, so predictors and threads can share it.
class Regressor {
 public:
  virtual ~Regressor() = default;

  virtual bool takes(Input input) const { return input == Input::architectures; }
  /// Whether it needs nothing of an architecture but its graph, and so serves any space that has graphs.
  virtual bool reads_graphs() const { return false; }
  /// An estimate for each row of a batch of a kind that it takes.
  virtual data::Estimates predict(Batch& batch) const = 0;
  /// The distributions that those estimates are of. They are valid as long as the regressor is.
  virtual gp::Distributions distributions(Batch& batch) const {
    gp::Distributions result;
    for (const data::Estimate& estimate : predict(batch)) result.push_back(gp::Distribution::through(estimate));
    return result;
  }
  /// [rows, rows]: the covariance of its errors in the function itself, without the noise of measuring, in units of
  /// each row's predicted deviation. Empty if the regressor does not know it.
  virtual gp::Matrix scaled_posterior_covariance(Batch& /*batch*/) const { return {}; }
  /// Why it marked the batch's first row as outside.
  virtual std::string explain_outside(Batch& /*batch*/) const {
    return "it has a layer of a kind or size that was not measured";
  }
  /// Adds its tensors to the file, and returns its settings. Their "kind" names its entry in regressors/registry.cpp.
  virtual Json save(const RegressorWriter& writer) const = 0;
};

}  // namespace archcast::model
