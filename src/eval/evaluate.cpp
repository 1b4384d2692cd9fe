#include "eval/evaluate.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "core/random.hpp"
#include "eval/baselines.hpp"
#include "model/routing.hpp"

namespace archcast::eval {
namespace {

/// One label's distinct subjects, with repeats averaged.
struct PooledSubjects {
  const data::Dataset& dataset;
  Indices rows;
  Strings contexts;
  std::vector<double> values;

  PooledSubjects(const data::Dataset& of, const std::string& label, const Indices& among) : dataset(of) {
    const auto index = dataset.find_label(label);
    if (!index) return;
    for (const auto& [context, observations] : dataset.observations(*index, among)) {
      for (const data::Observation& observation : observations) {
        rows.push_back(observation.row);
        contexts.push_back(context);
        values.push_back(observation.value);
      }
    }
  }

  /// With `one_model`, the rows of all contexts are one group.
  BaselineRows for_baseline(const std::function<std::vector<double>(const data::Subject&)>& inputs,
                            bool one_model) const {
    return {one_model ? Strings(rows.size()) : contexts, values,
            [this, &inputs](std::size_t at) { return inputs(dataset.subjects[rows[at]]); }};
  }
};

/// Numbers the keys in the order in which they first appear.
template <typename Key>
Indices number_distinct(std::size_t count, const Key& key) {
  std::map<decltype(key(0)), std::size_t> numbers;
  Indices result;
  for (std::size_t at = 0; at < count; ++at)
    result.push_back(numbers.try_emplace(key(at), numbers.size()).first->second);
  return result;
}

std::optional<HeldOut> predict_subjects(const model::Predictor& predictor, const data::Dataset& dataset,
                                        const data::LabelSpec& label, const EvaluateOptions& options,
                                        const Runner& runner) {
  const auto outputs = predictor.outputs_of(label.name);
  PooledSubjects pooled(dataset, label.name,
                        options.rows == EvaluatedRows::all ? dataset.all_rows() : dataset.split.rows(data::Part::test));
  if (pooled.rows.empty() || outputs.empty()) return std::nullopt;

  std::vector<data::Subject> subjects;
  for (const std::size_t row : pooled.rows)
    subjects.push_back(
        {dataset.subjects[row].architecture, dataset.subjects[row].context.overridden_by(options.chosen)});
  std::ranges::transform(subjects, pooled.contexts.begin(),
                         [&](const data::Subject& subject) { return subject.context.name(label.per); });
  const data::RowPlace place = [&](std::size_t at) { return dataset.place(pooled.rows[at]); };

  HeldOut result{.label = label.name,
                 .context = data::noun_of(label.per),
                 .direction = label.likely_direction(),
                 .logarithmic = label.transform == data::Transform::log,
                 .groups = pooled.contexts,
                 .subjects = pooled.rows};
  const data::Estimates estimates = predictor.predict_label(label, subjects, runner, place);
  result.model = ScoredRows::of(pooled.values, estimates);
  for (const data::Estimate& estimate : estimates) result.outside.push_back(estimate.outside);

  // Rows of one task share its error, if there are enough tasks to resample. Otherwise those of one architecture do.
  constexpr std::size_t fewest_clusters = 5;
  const bool any_task =
      outputs.front()->any_task || (predictor.described_output(label.name) != nullptr &&
                                    std::ranges::count(outputs, pooled.contexts.front(), &model::Output::context) == 0);
  result.clusters =
      number_distinct(pooled.rows.size(), [&](std::size_t at) { return std::string_view(pooled.contexts[at]); });
  if (!any_task || result.clusters.back() + 1 < fewest_clusters)
    result.clusters = number_distinct(pooled.rows.size(), [&](std::size_t at) {
      return static_cast<std::int64_t>(
          fingerprint(data::split_identity(*dataset.space, dataset.subjects[pooled.rows[at]].architecture)));
    });
  if (options.learned == nullptr) return result;

  const PooledSubjects learned(*options.learned, label.name, options.learned->split.learned());
  const bool counts_classes = any_task && !dataset.subjects[pooled.rows.front()].context.classes.empty();
  for (const auto& [name, inputs] : architecture_baselines(*predictor.space, counts_classes)) {
    auto predicted = predict_baseline(learned.for_baseline(inputs, any_task), pooled.for_baseline(inputs, any_task),
                                      result.logarithmic);
    if (!predicted.empty()) result.baselines[name] = std::move(predicted);
  }
  return result;
}

/// The rows of one level that have the label in this slot, with repeats averaged.
std::vector<data::Measurement> pool_measurements(const std::vector<data::Measurement>& all, const Indices& rows,
                                                 data::Level level, std::size_t slot) {
  struct Pool {
    std::size_t position;
    int repeats = 0;
  };
  std::map<std::tuple<std::string, std::string, long, int, std::vector<graph::Layer>>, Pool> pools;
  std::vector<data::Measurement> result;
  for (const std::size_t at : rows) {
    const data::Measurement& row = all[at];
    if (row.level != level || std::isnan(row.values[slot])) continue;
    Pool& pool =
        pools.try_emplace({row.device(), row.network, row.position, row.resolution, row.layers}, Pool{result.size()})
            .first->second;
    if (pool.repeats == 0) result.push_back(row);
    double& average = result[pool.position].values[slot];
    average += (row.values[slot] - average) / ++pool.repeats;
  }
  return result;
}

BaselineRows baseline_rows(const std::vector<data::Measurement>& rows, std::size_t slot,
                           const std::function<std::vector<double>(const data::Measurement&)>& inputs) {
  BaselineRows result{.inputs = [&rows, inputs](std::size_t at) { return inputs(rows[at]); }};
  for (const data::Measurement& row : rows) {
    result.groups.push_back(row.device());
    result.labels.push_back(row.values[slot]);
  }
  return result;
}

HeldOut describe_measurements(const std::string& kind, const std::vector<data::Measurement>& rows,
                              const data::Estimates& estimates, std::size_t slot,
                              const std::vector<data::Measurement>& learned) {
  const BaselineRows plain = baseline_rows(rows, slot, nullptr);
  HeldOut result{.label = std::string(data::profile_labels[slot]),
                 .context = data::noun_of(data::Per::hardware),
                 .direction = data::Direction::minimize,
                 .logarithmic = true,
                 .model = ScoredRows::of(plain.labels, estimates),
                 .groups = plain.groups,
                 .kind = kind};
  for (const data::Estimate& estimate : estimates) result.outside.push_back(estimate.outside);
  // The layers of one network share its error, and so do the measurements of one layer.
  result.clusters = number_distinct(rows.size(), [&](std::size_t at) {
    return std::pair(rows[at].network, rows[at].network.empty() ? rows[at].layers : std::vector<graph::Layer>());
  });

  for (std::size_t at = 0; at < rows.size() && rows[at].level == data::Level::network; ++at)
    result.baselines["sum"].push_back(estimates[at].layer_sum);
  for (const auto& [name, inputs] : layer_baselines()) {
    auto predicted = predict_baseline(baseline_rows(learned, slot, inputs), baseline_rows(rows, slot, inputs), true);
    if (!predicted.empty()) result.baselines[name] = std::move(predicted);
  }
  return result;
}

/// The rows of one level and label, and after them those layers whose shape was never measured.
std::vector<HeldOut> predict_measurements(const model::Predictor& predictor, const data::Dataset& dataset,
                                          data::Level level, const std::string& label, const EvaluateOptions& options,
                                          const Runner& runner) {
  const std::size_t slot = std::ranges::find(data::profile_labels, label) - data::profile_labels.begin();
  const data::Split all{.parts = std::vector(dataset.measurements.size(), data::Part::test)};
  auto rows = pool_measurements(
      dataset.measurements,
      (options.rows == EvaluatedRows::all ? all : dataset.measurement_split).rows(data::Part::test), level, slot);

  for (data::Measurement& row : rows) row.choose_hardware(options.chosen.hardware);
  model::Router router(predictor, runner);
  const std::size_t unknown = std::erase_if(rows, [&](const data::Measurement& row) {
    return router.find(model::layer_label(label), router.context_of(row), model::Input::layers) == nullptr;
  });
  if (unknown > 0)
    runner.warn("{} of {} cannot be evaluated, as no {} was learned for their hardware", count_of(unknown, "row"),
                data::table_of(level).name, label);
  if (rows.empty()) return {};

  Runner silent = runner;  // Unseen layers are what an evaluation is for, so they need no warning.
  silent.observer = nullptr;
  const data::Estimates estimates = predictor.predict(rows, {label}, silent).estimates.front();
  const auto learned =
      options.learned == nullptr
          ? std::vector<data::Measurement>()
          : pool_measurements(options.learned->measurements, options.learned->measurement_split.learned(), level, slot);
  std::vector<HeldOut> result{describe_measurements(data::table_of(level).name, rows, estimates, slot, learned)};

  std::vector<data::Measurement> unseen;
  data::Estimates of_unseen;
  for (std::size_t at = 0; at < rows.size() && level == data::Level::layer; ++at) {
    if (estimates[at].measured) continue;
    unseen.push_back(rows[at]);
    of_unseen.push_back(estimates[at]);
  }
  if (!unseen.empty() && unseen.size() < rows.size())
    result.push_back(describe_measurements("unseen_layers", unseen, of_unseen, slot, learned));
  return result;
}

}  // namespace

std::vector<HeldOut> predict_held_out(const model::Predictor& predictor, const data::Dataset& dataset,
                                      const EvaluateOptions& options, const Runner& runner) {
  std::vector<HeldOut> predicted;
  for (const data::LabelSpec& label : predictor.labels) {
    if (auto rows = predict_subjects(predictor, dataset, label, options, runner)) predicted.push_back(std::move(*rows));
  }
  for (const data::Level level : data::levels) {
    for (const std::string& label : predictor.layer_labels()) {
      if (level != data::Level::layer && label != data::latency_label) continue;
      std::ranges::move(predict_measurements(predictor, dataset, level, label, options, runner),
                        std::back_inserter(predicted));
    }
  }
  return predicted;
}

std::vector<Evaluation> evaluate(const model::Predictor& predictor, const data::Dataset& dataset,
                                 const EvaluateOptions& options, const Runner& runner) {
  std::vector<Evaluation> evaluations;
  for (HeldOut& rows : predict_held_out(predictor, dataset, options, runner))
    evaluations.push_back(score_held_out(std::move(rows), options.seed));
  return evaluations;
}

}  // namespace archcast::eval
