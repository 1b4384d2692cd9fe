#include "model/output_fitting.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "gp/fitting.hpp"
#include "gp/hyperparameters.hpp"
#include "gp/robust_regression.hpp"
#include "model/regressors/process_regressor.hpp"
#include "model/support_fitting.hpp"
#include "model/transfer.hpp"

namespace archcast::model {
namespace {

/// More rows than these hardly change the hyperparameters, settings and intervals. The others only condition the
/// process, which keeps memory bounded.
constexpr std::size_t most_training_rows = 16'000;
constexpr std::size_t most_validation_rows = 4'000;
constexpr std::size_t conditioning_rows = 8'192;

/// A fit's errors on the rows that it has not seen, each less the mean of its task's.
gp::Vector errors_within_tasks(const gp::LabelFit& fit, const gp::Vector& labels,
                               const std::vector<std::int64_t>& tasks) {
  gp::Vector errors = fit.validated - labels(fit.validated_rows);
  std::map<std::int64_t, Indices> of_task;
  for (std::size_t at = 0; at < fit.validated_rows.size(); ++at) of_task[tasks[fit.validated_rows[at]]].push_back(at);
  for (const auto& [task, own] : of_task) errors(own).array() -= errors(own).mean();
  return errors;
}

/// Whether a fit that lets tasks reorder architectures is surely the better one. Only differences within a task can
/// show that, since it could otherwise gain by fitting the tasks' levels.
bool orders_better(const gp::LabelFit& reordering, const gp::LabelFit& of_levels, const gp::Vector& labels,
                   const std::vector<std::int64_t>& tasks) {
  constexpr double standard_errors = 2;
  return reordering.validated_rows == of_levels.validated_rows && reordering.validated_rows.size() > 1 &&
         gp::clearly_smaller(errors_within_tasks(reordering, labels, tasks),
                             errors_within_tasks(of_levels, labels, tasks), standard_errors);
}

/// Fits the regressor of each output on the features of its examples.
class OutputFitter {
 public:
  OutputFitter(const Examples& examples, const Features& features, const FitOptions& options, const Runner& runner)
      : examples_(examples), features_(features), options_(options), runner_(runner) {
    for (std::size_t task = 0; task < examples.tasks.size(); ++task)
      task_codes_.push_back(examples.task_code(task, *features.encoder, runner));
  }

  Output fit(std::size_t output, const data::LabelSpec& label) {
    Output result = examples_.outputs[output];
    result.support = std::make_shared<Support>(support_of(output, label));
    fit_regressor(output, label, result);
    return result;
  }

  bool network_helps() const { return network_helps_; }

 private:
  Support support_of(std::size_t output, const data::LabelSpec& label) const {
    SeenRows rows;
    std::set<std::int64_t> tasks;
    for (const Examples::Set* set : {&examples_.train, &examples_.valid}) {
      const Examples::Labels& labels = set->outputs[output];
      rows.labels.insert(rows.labels.end(), labels.values.begin(), labels.values.end());
      for (const std::size_t example : labels.examples) {
        rows.architectures.push_back(&set->architectures[example]);
        tasks.insert(set->tasks[example]);
      }
    }
    Support support = fit_support(label, rows, *features_.structure);
    if (!examples_.outputs[output].any_task) return support;
    std::vector<double> class_counts;
    std::vector<TaskCode> codes;
    for (const std::int64_t task : tasks) {
      class_counts.push_back(examples_.tasks[task].size());
      codes.push_back(task_codes_[task]);
    }
    if (const EncoderSettings& settings = features_.encoder->settings(); settings.feature_width > 0)
      support.ranges.push_back(fit_class_range(support, rows, class_counts, settings.class_count_entry()));
    add_description_ranges(support, rows.labels, examples_.task_features, codes);
    return support;
  }

  void fit_regressor(std::size_t output, const data::LabelSpec& label, Output& result) {
    const space::Numbers constants = constant_numbers(result.support->numbers);
    const std::uint64_t seed = mix_seed(options_.seed, output);
    const Indices train_order = order_of(examples_.train, output, most_training_rows, seed);
    const Indices valid_order = order_of(examples_.valid, output, most_validation_rows, seed);
    const gp::Samples train = samples(examples_.train, output, train_order, 0, most_training_rows);
    const gp::Samples valid = samples(examples_.valid, output, valid_order, 0, most_validation_rows);

    const gp::FeatureBlocks blocks = features_.blocks_of(output, TaskEffect::interaction);
    // The last block is the network's own prediction, which a plain head trusts in full.
    if (options_.predictor.model.head == HeadKind::plain) {
      result.regressor = std::make_shared<ProcessRegressor>(
          gp::fit_line(blocks.back().first, examples_.warps[output], train, valid), 1, constants);
      return;
    }
    const gp::Samples all = gp::joined(train, valid);
    if (result.label == data::failure_label) {
      result.regressor = std::make_shared<ProcessRegressor>(gp::fit_chance(blocks, all, seed), 0, constants);
      return;
    }

    gp::LabelFitOptions how{.inducing_points = options_.predictor.model.inducing,
                            .try_trees = !result.any_task && suits_trees(*features_.structure),
                            .keep_failed = options_.keep_failed,
                            .seed = seed};
    if (features_.encoder) how.first_validation_row = train.size();
    gp::LabelFit fitted = gp::fit_label(blocks, label, all, how, runner_);
    if (result.any_task) {
      gp::LabelFit of_levels = gp::fit_label(features_.blocks_of(output, TaskEffect::level), label, all, how, runner_);
      std::vector<std::int64_t> tasks = tasks_of(examples_.train, output, std::span(train_order).first(train.size()));
      std::ranges::copy(tasks_of(examples_.valid, output, std::span(valid_order).first(valid.size())),
                        std::back_inserter(tasks));
      if (!orders_better(fitted, of_levels, all.targets, tasks)) fitted = std::move(of_levels);
    }
    network_helps_ = network_helps_ || fitted.encoder_prior_variance > 0;
    add_remaining(fitted, examples_.train, output, train_order, most_training_rows);
    add_remaining(fitted, examples_.valid, output, valid_order, most_validation_rows);
    if (is_like_a_constant(gp::as_values(all.targets(fitted.validated_rows)), gp::as_values(fitted.validated)))
      result.verdict = Verdict::learned_nothing;
    result.regressor =
        std::make_shared<ProcessRegressor>(std::move(fitted.model), fitted.encoder_prior_variance, constants);
  }

  /// The task of each of an output's measurements at these positions.
  static std::vector<std::int64_t> tasks_of(const Examples::Set& set, std::size_t output,
                                            std::span<const std::size_t> positions) {
    std::vector<std::int64_t> tasks;
    for (const std::size_t at : positions) tasks.push_back(set.tasks[set.outputs[output].measurements[at].example]);
    return tasks;
  }

  /// The positions of an output's measurements, which are shuffled if only the first `most` are fitted to.
  static Indices order_of(const Examples::Set& set, std::size_t output, std::size_t most, std::uint64_t seed) {
    Indices order = first_indices(set.outputs[output].measurements.size());
    if (order.size() > most) Rng(seed).shuffle(order);
    return order;
  }

  /// Up to `count` labels, from position `first` of the order on.
  gp::Samples samples(const Examples::Set& set, std::size_t output, const Indices& order, std::size_t first,
                      std::size_t count) const {
    const Examples::Labels& labels = set.outputs[output];
    std::vector<space::Architecture> architectures;
    std::vector<const TaskCode*> tasks;
    std::vector<double> values;
    for (const std::size_t at : std::span(order).subspan(first, std::min(count, order.size() - first))) {
      const auto [example, value] = labels.measurements[at];
      architectures.push_back(set.architectures[example]);
      if (examples_.outputs[output].any_task) tasks.push_back(&task_codes_[set.tasks[example]]);
      values.push_back(value);
    }
    return {Batch(features_, architectures, tasks, runner_).features(), gp::as_vector(values)};
  }

  void add_remaining(gp::LabelFit& fitted, const Examples::Set& set, std::size_t output, const Indices& order,
                     std::size_t first) const {
    Progress progress(runner_, "adding rows", order.size());
    for (; first < order.size(); first += conditioning_rows) {
      runner_.throw_if_cancelled();
      fitted.add(samples(set, output, order, first, conditioning_rows), runner_.threads);
      progress.update(first);
    }
  }

  const Examples& examples_;
  const Features& features_;
  const FitOptions& options_;
  const Runner& runner_;
  std::vector<TaskCode> task_codes_;
  bool network_helps_ = false;
};

}  // namespace

std::vector<gp::Warp> fit_warps(const data::Dataset& dataset, const Examples& examples, const Features& features,
                                std::uint64_t seed, const Runner& runner) {
  std::vector<gp::Warp> warps;
  for (std::size_t output = 0; output < examples.outputs.size(); ++output) {
    const Examples::Labels& labels = examples.train.outputs[output];
    Indices rows = first_indices(labels.values.size());
    Rng(seed).shuffle(rows);
    rows.resize(std::min<std::size_t>(rows.size(), gp::Hyperparameters::most_rows / 2));
    std::vector<space::Architecture> architectures;
    for (const std::size_t row : rows) architectures.push_back(examples.train.architectures[labels.examples[row]]);
    const data::LabelSpec& label = dataset.labels[dataset.find_label(examples.outputs[output].label).value()];
    warps.push_back(gp::fit_warp(features.structure_blocks(), label.bounded_for(labels.values),
                                 {features.structure->compute(architectures), gp::as_vector(labels.values)(rows)}, seed,
                                 runner));
  }
  return warps;
}

FittedOutputs fit_outputs(const data::Dataset& dataset, const Examples& examples, const Features& features,
                          const FitOptions& options, const Runner& runner) {
  OutputFitter fitter(examples, features, options, runner);
  // A single output leaves the progress to its own rows.
  std::optional<Progress> progress;
  if (examples.outputs.size() > 1) progress.emplace(runner, "fitting outputs", examples.outputs.size());
  FittedOutputs fitted;
  for (std::size_t output = 0; output < examples.outputs.size(); ++output) {
    fitted.outputs.push_back(
        fitter.fit(output, dataset.labels[dataset.find_label(examples.outputs[output].label).value()]));
    if (progress) progress->advance();
  }
  fitted.network_helps = fitter.network_helps();
  return fitted;
}

}  // namespace archcast::model
