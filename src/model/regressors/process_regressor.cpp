#include "model/regressors/process_regressor.hpp"

#include <algorithm>

namespace archcast::model {

Json store_constants(const space::Numbers& constants) {
  Json list = Json::array();
  for (const double value : constants) list.push_back(value == space::unstated ? Json() : Json(value));
  return list;
}

space::Numbers load_constants(const Json& list, const space::Space& space) {
  space::Numbers constants;
  for (const Json& value : list) constants.push_back(value.is_null() ? space::unstated : value.get<double>());
  if (constants.size() > space.numbers().size()) fail("a process has more constants than its space has numbers");
  return constants;
}

gp::Distributions ProcessRegressor::predict_as_given(Batch& batch) const {
  return model_.distributions(batch.features(model_.columns_needed()), batch.runner().threads);
}

gp::Distributions ProcessRegressor::distributions(Batch& batch) const {
  const std::vector<space::Architecture> held = batch.held_at(constants_);
  if (held.empty()) return predict_as_given(batch);
  Batch at_constants = batch.with(held);
  return predict_as_given(at_constants);
}

gp::Matrix ProcessRegressor::scaled_posterior_covariance(Batch& batch) const {
  const gp::GaussianProcess& process = model_.process;
  // A compact copy and a plain head keep only the width of their intervals.
  if (process.factor().isZero(0)) return {};
  const int threads = batch.runner().threads;
  const gp::FeatureMatrix& features = batch.features();
  const gp::Vector inverse_deviation = process.predict(features, threads).deviation.cwiseInverse();
  return inverse_deviation.asDiagonal() * process.covariance(features, features, threads) *
         inverse_deviation.asDiagonal();
}

Json ProcessRegressor::save(const RegressorWriter& writer) const {
  io::add_tensors(writer.tensors, writer.prefix, model_.save());

  return {{"kind", kind},
          {"transform", model_.warp.logarithm ? "log" : (model_.warp.knots.size() > 2 ? "rank" : "linear")},
          {"trust", encoder_prior_variance_},
          {"constants", store_constants(constants_)}};
}

RegressorPtr ProcessRegressor::load(const Json& settings, RegressorReader& reader) {
  return std::make_shared<ProcessRegressor>(gp::LabelModel::load(io::tensors_below(reader.tensors, reader.prefix)),
                                            settings.at("trust"),
                                            load_constants(settings.value("constants", Json::array()), *reader.space));
}

}  // namespace archcast::model
