#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/layer_model.hpp"
#include "model/networks.hpp"
#include "model/regressor.hpp"

namespace archcast::model {

/// A model file that is being read, as one regressor sees it.
struct RegressorReader {
  const io::TensorMap& tensors;
  space::SpacePtr space;
  const Networks& networks;
  const Runner& runner;
  std::string prefix;  ///< What the names of this regressor's own tensors start with.
  std::vector<RegressorPtr> earlier;
  std::shared_ptr<const LayerModel> layer_model;  ///< The first regressor that needs it loads it for all.

  /// The regressors that RegressorWriter::positions_of() was given. Throws a UserError if there are none such.
  std::vector<RegressorPtr> earlier_at(const Indices& positions) const;
};

/// Builds the regressor whose save() gave these settings.
RegressorPtr load_regressor(const Json& settings, RegressorReader& reader);

}  // namespace archcast::model
