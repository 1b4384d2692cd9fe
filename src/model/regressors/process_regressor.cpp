#include "model/regressors/process_regressor.hpp"

#include <algorithm>

namespace archcast::model {

data::Estimates ProcessRegressor::predict_as_given(Batch& batch) const {
  const auto& columns = model_.process.basis().columns;
  return model_.predict(batch.features(columns.empty() ? 0 : 1 + std::ranges::max(columns)), batch.runner().threads);
}

data::Estimates ProcessRegressor::predict(Batch& batch) const {
  const auto given = batch.architectures();
  std::vector<space::Architecture> held;  // It stays empty if every row already has the constants.
  for (std::size_t variable = 0; variable < constants_.size(); ++variable) {
    for (std::size_t row = 0; row < given.size() && constants_[variable] != space::unstated; ++row) {
      if (given[row].numbers[variable] == constants_[variable]) continue;
      if (held.empty()) held.assign(given.begin(), given.end());
      held[row].numbers[variable] = constants_[variable];
    }
  }
  if (held.empty()) return predict_as_given(batch);
  Batch at_constants = batch.with(held);
  return predict_as_given(at_constants);
}

Json ProcessRegressor::save(const RegressorWriter& writer) const {
  io::add_tensors(writer.tensors, writer.prefix, model_.save());
  Json constants = Json::array();
  for (const double value : constants_) constants.push_back(value == space::unstated ? Json() : Json(value));
  return {{"kind", kind},
          {"transform", data::transform_names[static_cast<int>(model_.warp.transform())]},
          {"trust", trust_},
          {"constants", constants}};
}

RegressorPtr ProcessRegressor::load(const Json& settings, RegressorReader& reader) {
  space::Numbers constants;
  for (const Json& value : settings.value("constants", Json::array()))
    constants.push_back(value.is_null() ? space::unstated : value.get<double>());
  if (constants.size() > reader.space->numbers().size())
    fail("a process has more constants than its space has numbers");
  return std::make_shared<ProcessRegressor>(gp::LabelModel::load(io::tensors_below(reader.tensors, reader.prefix)),
                                            settings.at("trust"), std::move(constants));
}

}  // namespace archcast::model
