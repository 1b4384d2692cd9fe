#include "model/regressors/transfer_regressor.hpp"

#include <algorithm>
#include <memory>
#include <string>

#include "model/regressors/process_regressor.hpp"

namespace archcast::model {

gp::Matrix TransferRegressor::predict_sources(const std::vector<RegressorPtr>& sources, const TaskCode& task,
                                              Batch& batch, std::vector<bool>* outside) {
  const std::size_t rows = batch.architectures().size();
  const std::vector<const TaskCode*> tasks(rows, &task);
  Batch for_task = batch.with(tasks);
  gp::Matrix result(rows, sources.size());
  if (outside != nullptr) outside->assign(rows, false);
  for (std::size_t source = 0; source < sources.size(); ++source) {
    const data::Estimates& estimates = (task.empty() ? batch : for_task).estimates_of(*sources[source]);
    for (std::size_t row = 0; row < rows; ++row) {
      result(row, source) = estimates[row].value;
      if (outside != nullptr && estimates[row].outside) (*outside)[row] = true;
    }
  }
  return result;
}

gp::Distributions TransferRegressor::distributions(Batch& batch, std::vector<bool>* outside) const {
  const std::vector<space::Architecture> held = batch.held_at(parts_.constants);
  const gp::TransferInputs inputs{predict_sources(parts_.sources, parts_.task, batch, outside),
                                  held.empty() ? batch.structure() : batch.with(held).structure()};
  return parts_.model.distributions(inputs.features(parts_.scaling), batch.runner().threads);
}

data::Estimates TransferRegressor::predict(Batch& batch) const {
  std::vector<bool> outside;
  data::Estimates estimates = gp::estimates_of(distributions(batch, &outside));
  for (std::size_t row = 0; row < estimates.size(); ++row) estimates[row].outside = outside[row];
  return estimates;
}

Json TransferRegressor::save(const RegressorWriter& writer) const {
  io::add_tensors(writer.tensors, writer.prefix + "head_", parts_.model.save());
  if (parts_.scaling.scale == gp::TransferScale::rank)
    writer.tensors[writer.prefix + "source_knots"] = gp::store_matrix(parts_.scaling.knots);
  Json settings{{"kind", kind},
                {"transform", parts_.model.warp.logarithm ? "log" : "linear"},
                {"scale", gp::transfer_scale_names[static_cast<int>(parts_.scaling.scale)]},
                {"sources", writer.positions_of(parts_.sources)}};
  if (parts_.scaling.scale == gp::TransferScale::error) settings["ceiling"] = parts_.scaling.ceiling;
  if (!parts_.task.empty()) settings["task"] = parts_.task;
  if (std::ranges::count(parts_.constants, space::unstated) < std::ssize(parts_.constants))
    settings["held"] = store_constants(parts_.constants);
  return settings;
}

RegressorPtr TransferRegressor::load(const Json& settings, RegressorReader& reader) {
  const auto* const scale = std::ranges::find(gp::transfer_scale_names, settings.at("scale").get<std::string>());
  if (scale == gp::transfer_scale_names.end()) fail("a transfer has an unknown scale");
  Parts parts{reader.earlier_at(settings.at("sources")),
              {static_cast<gp::TransferScale>(scale - gp::transfer_scale_names.begin())},
              gp::LabelModel::load(io::tensors_below(reader.tensors, reader.prefix + "head_")),
              settings.value("task", TaskCode()),
              load_constants(settings.value("held", Json::array()), *reader.space)};
  parts.scaling.ceiling = settings.value("ceiling", parts.scaling.ceiling);
  if (parts.scaling.scale == gp::TransferScale::rank) {
    parts.scaling.knots = gp::load_matrix(reader.tensors, reader.prefix + "source_knots");
    if (parts.scaling.knots.rows() != gp::SourceScaling::rank_knots ||
        parts.scaling.knots.cols() != std::ssize(parts.sources))
      fail("the knots of a transfer do not fit its sources");
  }
  return std::make_shared<TransferRegressor>(std::move(parts));
}

}  // namespace archcast::model
