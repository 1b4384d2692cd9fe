#include "model/regressors/registry.hpp"

#include <map>

#include "model/regressors/cost_regressor.hpp"
#include "model/regressors/layer_regressor.hpp"
#include "model/regressors/layer_transfer_regressor.hpp"
#include "model/regressors/memory_regressor.hpp"
#include "model/regressors/new_task_regressor.hpp"
#include "model/regressors/operator_regressor.hpp"
#include "model/regressors/process_regressor.hpp"
#include "model/regressors/transfer_regressor.hpp"

namespace archcast::model {

std::vector<RegressorPtr> RegressorReader::earlier_at(const Indices& positions) const {
  if (positions.empty() || std::ranges::max(positions) >= earlier.size())
    fail("a transfer builds on a regressor that the file lacks");
  std::vector<RegressorPtr> found;
  for (const std::size_t position : positions) found.push_back(earlier[position]);
  return found;
}

RegressorPtr load_regressor(const Json& settings, RegressorReader& reader) {
  static const std::map<std::string, RegressorPtr (*)(const Json&, RegressorReader&)> kinds{
      {ProcessRegressor::kind, &ProcessRegressor::load},
      {TransferRegressor::kind, &TransferRegressor::load},
      {NewTaskRegressor::kind, &NewTaskRegressor::load},
      {LayerRegressor::kind, &LayerRegressor::load},
      {LayerTransferRegressor::kind, &LayerTransferRegressor::load},
      {OperatorRegressor::kind, &OperatorRegressor::load},
      {MemoryRegressor::kind, &MemoryRegressor::load},
      {CostRegressor::kind, &CostRegressor::load}};
  const auto kind = settings.at("kind").get<std::string>();
  if (!kinds.contains(kind))
    fail("it has a regressor of the unknown kind {}; it was probably written by a newer archcast", excerpt(kind));
  return kinds.at(kind)(settings, reader);
}

}  // namespace archcast::model
