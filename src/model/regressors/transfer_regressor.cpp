#include "model/regressors/transfer_regressor.hpp"

#include <algorithm>
#include <memory>
#include <string>

namespace archcast::model {

gp::TransferInputs TransferRegressor::inputs(const std::vector<RegressorPtr>& sources, Batch& batch,
                                             std::vector<bool>* outside) {
  gp::TransferInputs result{gp::Matrix(batch.architectures().size(), sources.size()), batch.structure()};
  if (outside != nullptr) outside->assign(batch.architectures().size(), false);
  for (std::size_t source = 0; source < sources.size(); ++source) {
    const data::Estimates estimates = sources[source]->predict(batch);
    for (std::size_t row = 0; row < estimates.size(); ++row) {
      result.sources(row, source) = estimates[row].value;
      if (outside != nullptr && estimates[row].outside) (*outside)[row] = true;
    }
  }
  return result;
}

data::Estimates TransferRegressor::predict(Batch& batch) const {
  std::vector<bool> outside;
  data::Estimates estimates =
      model_.predict(inputs(sources_, batch, &outside).features(scale_), batch.runner().threads);
  for (std::size_t row = 0; row < estimates.size(); ++row) estimates[row].outside = outside[row];
  return estimates;
}

Json TransferRegressor::save(const RegressorWriter& writer) const {
  io::add_tensors(writer.tensors, writer.prefix + "head_", model_.save());
  Indices positions;
  for (const RegressorPtr& source : sources_)
    positions.push_back(std::ranges::find(writer.earlier, source) - writer.earlier.begin());
  return {{"kind", kind},
          {"transform", model_.warp.logarithm ? "log" : "linear"},
          {"scale", gp::transfer_scale_names[static_cast<int>(scale_)]},
          {"sources", positions}};
}

RegressorPtr TransferRegressor::load(const Json& settings, RegressorReader& reader) {
  std::vector<RegressorPtr> sources;
  for (const std::size_t source : settings.at("sources")) {
    if (source >= reader.earlier.size()) fail("a transfer builds on a regressor that the file lacks");
    sources.push_back(reader.earlier[source]);
  }
  const auto* const scale = std::ranges::find(gp::transfer_scale_names, settings.at("scale").get<std::string>());
  if (scale == gp::transfer_scale_names.end()) fail("a transfer has an unknown scale");
  return std::make_shared<TransferRegressor>(
      sources, static_cast<gp::TransferScale>(scale - gp::transfer_scale_names.begin()),
      gp::LabelModel::load(io::tensors_below(reader.tensors, reader.prefix + "head_")));
}

}  // namespace archcast::model
