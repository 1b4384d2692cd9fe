#include "model/many_tasks.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include "core/parallel.hpp"
#include "data/conditions.hpp"
#include "gp/fitting.hpp"
#include "gp/ridge.hpp"
#include "model/new_tasks.hpp"
#include "model/regressors/process_regressor.hpp"
#include "model/support_fitting.hpp"
#include "model/transfer.hpp"

namespace archcast::model {
namespace {

/// The rows of all tasks, with their labels on one scale.
class PooledTasks {
 public:
  PooledTasks(const data::Dataset& dataset, const data::LabelSpec& label, const TaskRows& tasks,
              const StructureFeatures& structure, std::uint64_t seed, const Runner& runner) {
    constexpr std::size_t most_rows = 16'000;
    Rng rng(seed);
    std::vector<double> values;
    for (auto [name, observations] : tasks) {
      rng.shuffle(observations);
      observations.resize(std::min(observations.size(), std::max(most_rows / tasks.size(), gp::fewest_transfer_rows)));
      tasks_.push_back({std::ssize(rows), std::ssize(observations)});
      for (const data::Observation& observation : observations) {
        rows.push_back(observation.row);
        architectures.push_back(dataset.subjects[observation.row].architecture);
        values.push_back(observation.value);
      }
    }
    labels = gp::as_vector(values);
    samples = {structure.compute(architectures), gp::Vector(labels.size())};
    parallel_for(tasks_.size(), runner.threads, [&](std::size_t task) {
      runner.throw_if_cancelled();
      standardise(tasks_[task], label, structure.blocks(), seed);
    });
    place_tasks(structure.used_columns(samples.features));
  }

  /// From the common scale to the units of the typical task.
  const gp::Warp& warp() const { return typical().warp; }

  Indices rows;  ///< Of the dataset.
  std::vector<space::Architecture> architectures;
  gp::Vector labels;  ///< In their own units.
  gp::Samples samples;

 private:
  struct Task {
    Eigen::Index first = 0;
    Eigen::Index count = 0;
    gp::Warp warp;
    double median = 0;
  };

  /// The task of middling level among those with many rows.
  const Task& typical() const {
    const Eigen::Index most = std::ranges::max(tasks_, {}, &Task::count).count;
    std::multimap<double, const Task*> by_level;
    for (const Task& task : tasks_) {
      if (3 * task.count >= most) by_level.emplace(task.median, &task);
    }
    return *std::next(by_level.begin(), std::ssize(by_level) / 2)->second;
  }

  void standardise(Task& task, const data::LabelSpec& label, const gp::FeatureBlocks& blocks, std::uint64_t seed) {
    const gp::Samples own{samples.features.middleRows(task.first, task.count), labels.segment(task.first, task.count)};
    task.warp = gp::fit_warp(blocks, label, own, seed, {.threads = 1});
    task.median = quantile(gp::as_values(own.targets), 0.5);
    // In deviations. A collapsed run of one task tells the others only that its architecture may be poor.
    constexpr double farthest = 4;
    samples.targets.segment(task.first, task.count) =
        gp::as_vector(task.warp.to_learned_scale(gp::as_values(own.targets))).cwiseMax(-farthest).cwiseMin(farthest);
  }

  /// A task may have tried only good architectures, or only similar ones. So each is shifted and scaled to where a
  /// ridge regression on the differences within tasks expects its rows. The typical task stays as it is.
  void place_tasks(const gp::Matrix& features) {
    gp::Matrix within = features;
    for (const Task& task : tasks_)
      within.middleRows(task.first, task.count).rowwise() -=
          features.middleRows(task.first, task.count).colwise().mean();
    const gp::Ridge ridge = gp::RidgeDesign(within).fit(gp::as_values(samples.targets));
    const auto expected_of = [&](const Task& task) {
      const gp::Vector expected = features.middleRows(task.first, task.count) * ridge.weights;
      return std::pair(expected.mean(), std::sqrt(gp::variance_of(expected) + ridge.error));
    };
    const auto [usual_level, usual_scale] = expected_of(typical());
    for (const Task& task : tasks_) {
      const auto [level, scale] = expected_of(task);
      auto own = samples.targets.segment(task.first, task.count);
      own = (level - usual_level + (scale * own.array())) / usual_scale;
    }
  }

  std::vector<Task> tasks_;
};

}  // namespace

bool has_named_tasks(const data::Dataset& dataset, std::size_t label) {
  if (dataset.labels[label].per != data::Per::task || dataset.class_features || !dataset.space->has_points())
    return false;
  // Contexts that differ only in their conditions are one task.
  std::set<std::string> names;
  for (const auto& task : dataset.observations(label, dataset.split.learned()))
    names.insert(data::Setup::parse(task.first).name);
  return names.size() > 1 && !names.contains("");
}

void check_named_tasks(const data::Dataset& dataset, std::size_t label) {
  for (const auto& [name, observations] : dataset.observations(label, dataset.split.learned())) {
    const std::string title = Output{dataset.labels[label].name, name}.title();
    if (observations.size() < gp::fewest_transfer_rows)
      fail("{}: too few rows: {} has {} to learn from once the test rows are set aside, and needs {}", dataset.name,
           title, count_of(observations.size(), "distinct label"), gp::fewest_transfer_rows);
    const auto [least, most] = std::ranges::minmax(observations, {}, &data::Observation::value);
    if (least.value == most.value)
      fail("{}: every {} is {}, so there is nothing to learn", dataset.name, title, least.value);
  }
}

void add_named_tasks(Predictor& predictor, const data::Dataset& dataset, std::size_t label_index,
                     const FitOptions& options, const Runner& runner) {
  const data::LabelSpec& label = dataset.labels[label_index];
  const StructureFeatures& structure = *predictor.features.structure;
  const TaskRows tasks = dataset.observations(label_index, dataset.split.learned());

  const PooledTasks pooled(dataset, label, tasks, structure, options.seed, runner);
  const int inducing_points = options.predictor.model.inducing;
  gp::LabelFit fit =
      gp::fit_label(predictor.features.structure_blocks(), {.direction = label.likely_direction()}, pooled.samples,
                    {.inducing_points = inducing_points,
                     .try_trees = suits_trees(structure),
                     .warp = gp::Warp(),
                     .seed = options.seed},
                    runner);
  fit.model.warp = pooled.warp();

  std::map<std::size_t, double> left_out;
  SeenRows seen;
  for (std::size_t at = 0; at < pooled.rows.size(); ++at) {
    left_out[pooled.rows[at]] = pooled.warp().to_label_units(fit.left_out.mean[at]);
    seen.architectures.push_back(&pooled.architectures[at]);
    seen.labels.push_back(pooled.warp().to_label_units(pooled.samples.targets[at]));
  }
  const auto support = std::make_shared<Support>(fit_support(label, seen, structure));
  predictor.outputs.push_back(
      {.label = label.name,
       .context = pooled_context,
       .rows = pooled.rows.size(),
       .source_only = true,
       .regressor = std::make_shared<ProcessRegressor>(std::move(fit.model), 0, constant_numbers(support->numbers)),
       .support = support});

  const auto pooled_without = [&](std::size_t row) { return left_out.contains(row) ? left_out.at(row) : unmeasured; };
  const Predictor so_far = predictor;
  const Transfer transfer(so_far, label,
                          {.seed = options.seed,
                           .inducing_points = inducing_points,
                           .keep_failed = options.keep_failed,
                           .pooled = &so_far.outputs.back(),
                           .pooled_without = pooled_without},
                          runner);
  Progress progress(runner, "fitting tasks", tasks.size());
  for (const auto& [name, observations] : tasks) {
    if (std::ranges::count(so_far.outputs_of(label.name), name, &Output::context) == 0)
      predictor.outputs.push_back(transfer.fit(dataset, name, observations).output);
    progress.advance();
  }
  add_new_task_outputs(predictor, dataset, label, tasks, *support, runner);
}

}  // namespace archcast::model
