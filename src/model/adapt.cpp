#include "model/adapt.hpp"

#include <algorithm>
#include <memory>
#include <set>

#include "data/conditions.hpp"
#include "model/operators/fitting.hpp"
#include "model/operators/suggesting.hpp"
#include "model/regressors/transfer_regressor.hpp"
#include "model/support_fitting.hpp"

namespace archcast::model {
namespace {

/// The outputs that a new context of a label builds on: all that were trained, and none that were adapted.
struct TransferSources {
  const Predictor& predictor;
  const Runner& runner;
  std::vector<RegressorPtr> regressors;
  std::vector<const Output*> outputs;
  gp::TransferPrior prior;

  TransferSources(const Predictor& of, const data::LabelSpec& label, std::uint64_t seed, const Runner& on)
      : predictor(of), runner(on) {
    for (const Output& output : predictor.outputs) {
      const bool adapted = dynamic_cast<const TransferRegressor*>(output.regressor.get()) != nullptr;
      if (output.label != label.name || adapted || !output.regressor->takes(Input::architectures)) continue;
      regressors.push_back(output.regressor);
      outputs.push_back(&output);
    }
    if (regressors.empty()) fail("this run does not predict {}", label.name);
    constexpr std::size_t reference_rows = 500;
    prior = {label, predictor.features.structure->blocks(),
             inputs(sample_within_range(predictor, reference_rows, seed)), seed};
  }

  gp::TransferInputs inputs(const std::vector<space::Architecture>& architectures) const {
    Batch batch(predictor.features, architectures, {}, runner);
    return TransferRegressor::inputs(regressors, batch);
  }
};

bool knows_context(const Predictor& predictor, const data::LabelSpec& label, const std::string& context) {
  return (label.per == data::Per::task && predictor.catalog.tasks.contains(context)) ||
         std::ranges::any_of(predictor.outputs_of(label.name),
                             [&](const Output* output) { return output->context == context; });
}

void warn_if_unlike(const std::string& title, const data::LabelSpec& label, double correlation, const Runner& runner) {
  constexpr double alike = 0.8;
  if (correlation < alike)
    runner.warn("{}: no known {} is like it (the best correlation is {:.2f}), so more measurements would help", title,
                data::noun_of(label.per), correlation);
}

AddedContext add_context(Predictor& adapted, const TransferSources& sources, const data::Dataset& dataset,
                         const std::string& context, const std::vector<data::Observation>& observations) {
  const data::LabelSpec& label = sources.prior.label;
  const std::string title = fmt::format("{} on {}", label.name, excerpt(context));
  std::vector<space::Architecture> architectures;
  std::vector<double> values;
  for (const data::Observation& observation : observations) {
    architectures.push_back(dataset.subjects[observation.row].architecture);
    values.push_back(observation.value);
  }
  const gp::TransferFit fit = with_place(
      [&] { return dataset.name + ", " + title; },
      [&] { return gp::fit_transfer(sources.prior, sources.inputs(architectures), values, sources.runner); });

  SeenRows seen;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (std::ranges::binary_search(fit.outliers, at)) continue;
    seen.architectures.push_back(&architectures[at]);
    seen.labels.push_back(values[at]);
  }
  const Output& most_alike = *sources.outputs[fit.most_alike];
  std::vector<double> left_out;
  for (const data::Estimate& estimate : fit.left_out) left_out.push_back(estimate.value);

  for (Output& output : adapted.outputs)
    output.replaced = output.replaced || (output.label == label.name && output.context == context);
  adapted.outputs.push_back(
      {.label = label.name,
       .context = context,
       .rows = values.size() - fit.outliers.size(),
       .regressor = std::make_shared<TransferRegressor>(sources.regressors, fit.scale, fit.model),
       .support = std::make_shared<Support>(
           fit_adapted_support(label, seen, *adapted.features.structure, *most_alike.support)),
       .conditions = data::conditions_for(label.per, dataset.subjects[observations.front().row].context),
       .verdict = is_like_a_constant(fit.left_out_labels, left_out) ? Verdict::learned_nothing : Verdict::useful});
  if (const std::string warning = adapted.outputs.back().quality_warning(); !warning.empty())
    sources.runner.warn("{}", warning);

  AddedContext added{label,       context, values.size(), {}, most_alike.context, fit.correlation, fit.left_out_labels,
                     fit.left_out};
  for (const std::size_t at : fit.outliers) {
    added.outliers.push_back(observations[at].row);
    sources.runner.warn("{}: {} {:g} is far from what the other rows suggest, and is left out; is it in another unit?",
                        dataset.place(observations[at].row), label.name, values[at]);
  }
  warn_if_unlike(title, label, fit.correlation, sources.runner);
  return added;
}

[[noreturn]] void fail_as_known(const std::string& place, const data::LabelSpec& label, const std::string& context) {
  fail("{}: the run already knows {} on {}; add {} to replace it, or give it another name", place, label.name,
       excerpt(context), option_name("update"));
}

/// The outputs of the space `onnx` that new hardware can start from.
std::vector<const Output*> operator_sources(const Predictor& predictor, const data::LabelSpec& label) {
  auto sources = predictor.outputs_of(label.name);
  if (sources.empty() || as_operator_regressor(sources.front()->regressor) == nullptr)
    fail("in the space {}, only {} can be carried over to new hardware, and not {}", predictor.space->name(),
         data::latency_label, label.name);
  return sources;
}

void adapt_operator_model(const Predictor& predictor, const data::Dataset& dataset, const AdaptOptions& options,
                          const Runner& runner, Adaptation& result) {
  const data::LabelSpec label = data::default_label(data::latency_label);
  const auto sources = operator_sources(
      predictor, dataset.labels.empty() || dataset.find_label(label.name) ? label : dataset.labels.front());
  const bool edges = as_operator_regressor(sources.front()->regressor)->parts().edges;
  auto timings = gather_timings(dataset);
  check_enough(timings, 3, dataset.name);
  for (auto& [hardware, own] : timings) {
    if (!options.update && knows_context(predictor, label, hardware)) fail_as_known(dataset.name, label, hardware);
    const std::size_t rows = own.timed.size();
    const OperatorFit fit = fit_operator_model(hardware, std::move(own), sources, edges, dataset, runner);
    if (!fit.output.quality_warning().empty()) runner.warn("{}", fit.output.quality_warning());
    warn_if_unlike(fit.output.title(), label, fit.correlation, runner);
    std::erase_if(result.predictor.outputs,
                  [&](const Output& output) { return output.label == label.name && output.context == hardware; });
    result.predictor.outputs.push_back(fit.output);
    result.added.push_back(
        {label, hardware, rows, fit.outliers, fit.most_alike, fit.correlation, fit.left_out_labels, fit.left_out});
  }
}

}  // namespace

Adaptation adapt(const Predictor& predictor, const data::Dataset& dataset, const AdaptOptions& options,
                 const Runner& runner) {
  Adaptation result{predictor};
  if (predictor.space->has_files()) {
    adapt_operator_model(predictor, dataset, options, runner, result);
    return result;
  }
  for (std::size_t index = 0; index < dataset.labels.size(); ++index) {
    const data::LabelSpec& label = dataset.labels[index];
    const TransferSources sources(predictor, label, options.seed, runner);
    for (const auto& [context, observations] : dataset.observations(index, dataset.split.learned())) {
      if (!options.update && knows_context(predictor, label, context))
        fail_as_known(dataset.place(observations.front().row), label, context);
      result.added.push_back(add_context(result.predictor, sources, dataset, context, observations));
    }
  }
  if (result.added.empty())
    fail("{}: no row has a label to learn from{}", dataset.name,
         predictor.labels.empty() ? "" : "; fill in " + predictor.labels.back().name);
  return result;
}

std::vector<space::Architecture> sample_within_range(const Predictor& predictor, std::size_t count,
                                                     std::uint64_t seed) {
  space::Grids grids = predictor.space->grids();
  for (std::size_t variable = 0; variable < predictor.seen_numbers.size(); ++variable) {
    const auto& seen = predictor.seen_numbers[variable];
    std::erase_if(grids[variable], [&](double value) { return value <= seen.front() || value >= seen.back(); });
    grids[variable].insert(grids[variable].end(), {seen.front(), seen.back()});
  }
  Rng rng(seed);
  std::vector<space::Architecture> result(count);
  for (space::Architecture& architecture : result) {
    architecture =
        predictor.space->repair({predictor.space->sample(rng).choices, space::draw_numbers(grids, rng)}, rng).value();
    space::KnownFeatures known;
    for (const KnownFeature& feature : predictor.features.structure->known())
      known[feature.name] = rng.pick(feature.knots);
    if (!known.empty()) architecture.known = std::make_shared<space::KnownFeatures>(std::move(known));
  }
  return result;
}

double tolerable_failure(const Predictor& predictor, const Runner& runner) {
  constexpr double added_chance = 0.2;
  const std::vector<space::Architecture> samples = sample_within_range(predictor, 500, 0);
  Batch batch(predictor.features, samples, {}, runner);
  std::vector<double> chances;
  for (const data::Estimate& estimate : predictor.outputs_of(data::failure_label).front()->predict(batch))
    chances.push_back(estimate.value);
  return std::min(1.0, std::round(100 * (quantile(chances, 0.25) + added_chance)) / 100);
}

std::vector<bool> lie_inside(const Predictor& predictor, const data::LabelSpec& label,
                             const std::vector<space::Architecture>& architectures, const Runner& runner) {
  std::vector<bool> inside(architectures.size());
  Batch batch(predictor.features, architectures, {}, runner);
  for (const Output* output : predictor.outputs_of(label.name)) {
    // Only the layer model has to predict in order to tell.
    data::Estimates estimates(architectures.size());
    if (output->regressor->takes(Input::layers)) estimates = output->regressor->predict(batch);
    output->support->mark(batch, estimates);
    for (std::size_t row = 0; row < inside.size(); ++row) inside[row] = inside[row] || !estimates[row].outside;
  }
  return inside;
}

std::vector<space::Architecture> sample_seen(const Predictor& predictor, const data::LabelSpec& label,
                                             std::size_t count, std::uint64_t seed) {
  const auto outputs = predictor.outputs_of(label.name);
  Rng rng(mix_seed(seed, 1));
  std::vector<space::Architecture> samples;
  for (space::Architecture& sample : sample_within_range(predictor, count, seed)) {
    sample.choices = space::Subspace{rng.pick(outputs)->support->choices}.repair(sample.choices, rng);
    if (auto valid = predictor.space->repair(std::move(sample), rng)) samples.push_back(std::move(*valid));
  }
  return samples;
}

std::vector<space::Architecture> suggest(const Predictor& predictor, const data::LabelSpec& label,
                                         const std::vector<space::Architecture>& candidates,
                                         const std::vector<space::Architecture>& measured, int count,
                                         std::uint64_t seed, const Runner& runner) {
  std::vector<space::Architecture> all = measured;
  std::set<space::Architecture> seen(measured.begin(), measured.end());
  std::ranges::copy_if(candidates, std::back_inserter(all),
                       [&](const space::Architecture& one) { return seen.insert(one).second; });
  if (const std::size_t open = all.size() - measured.size(); open < count)
    fail("{} are asked for, but only {} not been measured", count,
         count_of(open, "candidate") + (open == 1 ? " has" : " have"));

  const auto choose = [&] {
    if (predictor.space->has_files())
      return most_informative_networks(*as_operator_regressor(operator_sources(predictor, label).front()->regressor),
                                       all, measured.size(), count);
    const TransferSources sources(predictor, label, seed, runner);
    return gp::most_informative(sources.prior, sources.inputs(all), measured.size(), count, runner);
  };
  std::vector<space::Architecture> picks;
  for (const std::size_t row : choose()) picks.push_back(all[row]);
  return picks;
}

}  // namespace archcast::model
