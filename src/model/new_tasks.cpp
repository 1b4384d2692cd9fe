#include "model/new_tasks.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "model/regressors/new_task_regressor.hpp"
#include "model/regressors/transfer_regressor.hpp"
#include "model/support_fitting.hpp"
#include "model/transfer.hpp"

namespace archcast::model {
namespace {

/// Some rows of the known tasks, with what each of those tasks predicts for all of them.
class KnownTasks {
 public:
  KnownTasks(const Predictor& predictor, const data::Dataset& dataset, const data::LabelSpec& label,
             const TaskRows& tasks, const Support& support, const Runner& runner)
      : common_{.logarithm = label.transform == data::Transform::log, .least = support.least, .most = support.most} {
    constexpr std::size_t most_rows = 2000;
    const std::vector<const Output*> sources = transfer_sources(predictor, label);
    std::vector<space::Architecture> architectures;
    descriptions_.resize(std::ssize(sources), std::ssize(predictor.task_features.columns));
    for (const Output* source : sources) {
      const std::vector<data::Observation>& own = tasks.at(source->context);
      codes.push_back(predictor.task_features.code({.task = source->context}));
      descriptions_.row(std::ssize(rows_)) = as_description(codes.back());
      common_.sources.push_back(source->regressor);
      counts_.push_back(own.size());
      Indices& rows = rows_.emplace_back();
      for (std::size_t at = 0; at < own.size(); at += 1 + (own.size() * sources.size() / most_rows)) {
        rows.push_back(labels.size());
        architectures.push_back(dataset.subjects[own[at].row].architecture);
        labels.push_back(own[at].value);
      }
    }
    Batch batch(predictor.features, architectures, {}, runner);
    predicted_ = common_.scaled(TransferRegressor::predict_sources(common_.sources, {}, batch));
    common_.ranks = gp::SourceScaling::fit(gp::TransferScale::rank, predicted_);
  }

  /// Every task has the same say in the order, and the typical one gives the units.
  RegressorPtr shared() const {
    const Eigen::Index tasks = std::ssize(rows_);
    return with_interval(gp::TaskLikeness::fixed(gp::Vector::Constant(tasks, 1.0 / tasks)),
                         gp::TaskLikeness::fixed(gp::Vector::Unit(tasks, typical())));
  }

  /// Tasks that order architectures alike need not be those of like levels, so each has a likeness of its own.
  RegressorPtr described() const {
    // By rank, a task in another unit counts only as the highest or the lowest.
    const Eigen::RowVectorXd level_ranks =
        medians().unaryExpr([&](double median) { return static_cast<double>((medians().array() < median).count()); });
    return with_interval(gp::TaskLikeness::fit(descriptions_, common_.ranks.apply(predicted_)),
                         gp::TaskLikeness::fit(descriptions_, level_ranks));
  }

  std::vector<TaskCode> codes;
  std::vector<double> labels;

 private:
  Eigen::RowVectorXd medians() const { return common_.ranks.knots.row(gp::SourceScaling::rank_knots / 2); }

  /// The task of middling level among those with many rows.
  Eigen::Index typical() const {
    Indices tasks = first_indices(rows_.size());
    std::erase_if(tasks, [&](std::size_t task) { return 3 * counts_[task] < std::ranges::max(counts_); });
    std::ranges::stable_sort(tasks, {}, [&](std::size_t task) { return medians()[task]; });
    return static_cast<Eigen::Index>(tasks[tasks.size() / 2]);
  }

  /// The interval comes from predicting each task's rows as if it were new. Those share most of their error, so each
  /// task counts as one residual.
  RegressorPtr with_interval(gp::TaskLikeness order, gp::TaskLikeness level) const {
    const gp::Vector measured = common_.scaled(gp::as_vector(labels));
    gp::Vector residuals(std::ssize(rows_));
    for (Eigen::Index task = 0; task < residuals.size(); ++task) {
      const gp::Vector errors =
          measured(rows_[task]) - common_.mix(predicted_(rows_[task], Eigen::placeholders::all),
                                              order.weights_without(task), level.weights_without(task));
      // Unlike a deviation, this quantile is not ruled by a run that diverged.
      residuals[task] =
          std::copysign(quantile(gp::as_values(errors.cwiseAbs()), 0.68), quantile(gp::as_values(errors), 0.5));
    }
    const double usual = std::max(1e-12, residuals.cwiseAbs().mean());
    const gp::ErrorDistribution spread = gp::calibrate(gp::as_values(residuals / usual));
    NewTaskRegressor::Parts parts = common_;
    parts.order = std::move(order);
    parts.level = std::move(level);
    parts.reach = usual * (spread.high - spread.low) / 2;
    return std::make_shared<NewTaskRegressor>(std::move(parts));
  }

  NewTaskRegressor::Parts common_;
  std::vector<Indices> rows_;  ///< For each task, its positions among the labels.
  Indices counts_;             ///< For each task, how many rows it has in all.
  gp::Matrix descriptions_;    ///< [tasks, numbers]
  gp::Matrix predicted_;       ///< [labels, tasks]
};

}  // namespace

void add_new_task_outputs(Predictor& predictor, const data::Dataset& dataset, const data::LabelSpec& label,
                          const TaskRows& tasks, const Support& support, const Runner& runner) {
  const KnownTasks known(predictor, dataset, label, tasks, support, runner);
  Output output{.label = label.name, .origin = Origin::shared, .support = std::make_shared<Support>(support)};
  for (const auto& task : tasks) output.rows += task.second.size();
  output.regressor = known.shared();
  predictor.outputs.push_back(output);
  if (predictor.task_features.empty()) return;

  Support with_tasks = support;
  add_description_ranges(with_tasks, known.labels, predictor.task_features, known.codes);
  output.any_task = true;
  output.regressor = known.described();
  output.support = std::make_shared<Support>(std::move(with_tasks));
  predictor.outputs.push_back(output);
}

void add_typical_task(Predictor& predictor, std::size_t output, const Examples& examples, const Runner& runner) {
  constexpr std::size_t most_rows = 2000;
  const Examples::Labels& labels = examples.train.outputs[output];
  std::vector<space::Architecture> architectures;
  std::vector<double> values;
  std::set<std::int64_t> tasks;
  for (std::size_t at = 0; at < labels.values.size(); at += 1 + (labels.values.size() / most_rows)) {
    architectures.push_back(examples.train.architectures[labels.examples[at]]);
    values.push_back(labels.values[at]);
    tasks.insert(examples.train.tasks[labels.examples[at]]);
  }
  if (tasks.size() < 2) return;
  TaskCode typical;
  for (const std::int64_t task : tasks) {
    const TaskCode code = examples.task_code(task, *predictor.features.encoder, runner);
    typical.resize(code.size());
    for (std::size_t at = 0; at < code.size(); ++at) typical[at] += code[at] / static_cast<float>(tasks.size());
  }

  // It repeats the prediction for the typical task, with an interval that covers how far real tasks lie from that.
  const Output& source = predictor.outputs[output];
  Batch batch(predictor.features, architectures, {}, runner);
  const gp::Vector errors =
      gp::as_vector(values) - TransferRegressor::predict_sources({source.regressor}, typical, batch).col(0);
  const double deviation = std::max(1e-9, errors.norm() / std::sqrt(errors.size()));
  const gp::Warp& bounds = examples.warps[output];
  const gp::LabelModel line{{.least = bounds.logarithm ? 0 : bounds.least, .most = bounds.most},
                            gp::calibrate(gp::as_values(errors / deviation)),
                            gp::GaussianProcess::line(0, 1, 0, deviation)};
  Support support = *source.support;
  std::erase_if(support.ranges, [](const Range& range) { return range.of == Range::Of::task; });
  predictor.outputs.push_back({.label = source.label,
                               .rows = source.rows,
                               .origin = Origin::shared,
                               .regressor = std::make_shared<TransferRegressor>(
                                   TransferRegressor::Parts{{source.regressor}, {}, line, typical}),
                               .support = std::make_shared<Support>(std::move(support))});
}

}  // namespace archcast::model
