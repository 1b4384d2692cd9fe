#include "model/regressors/new_task_regressor.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "model/regressors/transfer_regressor.hpp"

namespace archcast::model {

gp::Matrix NewTaskRegressor::Parts::scaled(const gp::Matrix& predictions) const {
  return gp::SourceScaling{logarithm ? gp::TransferScale::log : gp::TransferScale::linear}.apply(predictions);
}

gp::Vector NewTaskRegressor::Parts::mix(const gp::Matrix& scaled, const gp::Vector& of_order,
                                        const gp::Vector& of_level) const {
  const gp::Vector shares = of_level.cwiseMax(0);
  // A rank counts the knots that it has passed, so this warp takes it back to a label.
  const gp::Warp of_rank{.knots = gp::as_values(gp::Vector::LinSpaced(ranks.knots.rows(), 0, ranks.knots.rows() - 1.0)),
                         .values = gp::as_values(ranks.knots * shares / shares.sum())};
  return gp::Vector(ranks.apply(scaled) * of_order).unaryExpr([&](double rank) {
    return of_rank.to_label_units(rank);
  });
}

data::Estimates NewTaskRegressor::predict(Batch& batch) const {
  const std::size_t numbers = parts_.order.scales.size();
  std::map<TaskCode, Indices> rows_of_task;
  for (std::size_t row = 0; row < batch.architectures().size(); ++row)
    rows_of_task[numbers == 0 || batch.tasks().empty() ? TaskCode() : *batch.tasks()[row]].push_back(row);

  std::vector<bool> outside;
  const gp::Matrix scaled = parts_.scaled(TransferRegressor::predict_sources(parts_.sources, {}, batch, &outside));
  const auto to_label = [&](double value) {
    return std::clamp(parts_.logarithm ? std::exp(value) : value, parts_.least, parts_.most);
  };
  data::Estimates estimates(outside.size());
  for (const auto& [task, rows] : rows_of_task) {
    if (task.size() != numbers) fail("the model is damaged: its tasks have other numbers than it was fitted to");
    const gp::Vector description = as_description(task);
    const gp::Vector values = parts_.mix(scaled(rows, Eigen::placeholders::all), parts_.order.weights(description),
                                         parts_.level.weights(description));
    for (std::size_t at = 0; at < rows.size(); ++at)
      estimates[rows[at]] = {to_label(values[at]), to_label(values[at] - parts_.reach),
                             to_label(values[at] + parts_.reach), outside[rows[at]]};
  }
  return estimates;
}

gp::Matrix NewTaskRegressor::scaled_posterior_covariance(Batch& batch) const {
  const gp::Matrix scaled = parts_.scaled(TransferRegressor::predict_sources(parts_.sources, {}, batch));
  gp::Matrix orders(scaled.rows(), scaled.cols());
  for (Eigen::Index task = 0; task < orders.cols(); ++task)
    orders.col(task) = parts_.mix(scaled, gp::Vector::Unit(orders.cols(), task), parts_.level.base);
  const double deviation = std::max(parts_.reach / gp::ErrorDistribution::normal, 1e-12);
  const gp::Matrix apart = (orders.colwise() - orders.rowwise().mean()) / deviation;
  return gp::gram(apart, batch.runner().threads) / std::max<double>(1, apart.cols() - 1.0);
}

Json NewTaskRegressor::save(const RegressorWriter& writer) const {
  writer.tensors[writer.prefix + "source_knots"] = gp::store_matrix(parts_.ranks.knots);
  parts_.order.save(writer.prefix + "order", writer.tensors);
  parts_.level.save(writer.prefix + "level", writer.tensors);
  return {{"kind", kind},
          {"transform", parts_.logarithm ? "log" : "linear"},
          {"sources", writer.positions_of(parts_.sources)},
          {"reach", parts_.reach},
          {"least", parts_.least},
          {"most", parts_.most}};
}

RegressorPtr NewTaskRegressor::load(const Json& settings, RegressorReader& reader) {
  const std::vector<RegressorPtr> sources = reader.earlier_at(settings.at("sources"));
  Parts parts{.sources = sources,
              .logarithm = settings.at("transform") == "log",
              .reach = settings.at("reach"),
              .least = settings.at("least"),
              .most = settings.at("most")};
  parts.ranks = {gp::TransferScale::rank, gp::load_matrix(reader.tensors, reader.prefix + "source_knots")};
  parts.order = gp::TaskLikeness::load(reader.prefix + "order", reader.tensors, std::ssize(sources));
  parts.level = gp::TaskLikeness::load(reader.prefix + "level", reader.tensors, std::ssize(sources));
  if (parts.ranks.knots.rows() != gp::SourceScaling::rank_knots || parts.ranks.knots.cols() != std::ssize(sources) ||
      parts.order.scales.size() != parts.level.scales.size() || !(parts.least <= parts.most))
    fail("the parts of its model of a new task do not fit each other");
  return std::make_shared<NewTaskRegressor>(std::move(parts));
}

}  // namespace archcast::model
