#include "model/regressors/layer_regressor.hpp"

#include <vector>

namespace archcast::model {

data::Estimates LayerRegressor::predict(Batch& batch) const {
  if (batch.input() == Input::architectures)
    return model_->predict_architectures(batch.architectures(), index_, batch.runner());

  std::vector<graph::Layer> parts;
  for (const data::Measurement& row : batch.layer_lists()) {
    if (row.level != data::Level::network) parts.insert(parts.end(), row.layers.begin(), row.layers.end());
  }
  const data::Estimates of_parts = model_->predict_layers(parts, index_, batch.runner());

  data::Estimates result;
  auto next = of_parts.begin();
  for (const data::Measurement& row : batch.layer_lists()) {
    if (row.level == data::Level::network) {
      result.push_back(model_->predict_network(row.layers, index_, batch.runner()));
      continue;
    }
    // A block is the plain sum of its layers.
    data::Estimate& sum = result.emplace_back(*next++);
    for (std::size_t count = row.layers.size(); count > 1; --count, ++next)
      sum = {sum.value + next->value, sum.low + next->low, sum.high + next->high, sum.outside || next->outside};
  }
  return result;
}

Json LayerRegressor::save(const RegressorWriter& writer) const {
  if (index_ == 0) io::add_tensors(writer.tensors, prefix, model_->tensors());
  return {{"kind", kind}, {"transform", "log"}, {"index", index_}, {"about", about_}};
}

RegressorPtr LayerRegressor::load(const Json& settings, RegressorReader& reader) {
  if (!reader.layer_model)
    reader.layer_model = reader.networks("a layer model")
                             .load_layer_model(reader.space, io::tensors_below(reader.tensors, prefix), reader.runner);
  return std::make_shared<LayerRegressor>(reader.layer_model, settings.at("index"), settings.at("about"),
                                          *reader.space);
}

}  // namespace archcast::model
