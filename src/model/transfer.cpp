#include "model/transfer.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <set>

#include "data/conditions.hpp"
#include "model/regressors/new_task_regressor.hpp"
#include "model/regressors/transfer_regressor.hpp"
#include "model/routing.hpp"
#include "model/seen_space.hpp"
#include "model/support_fitting.hpp"

namespace archcast::model {
namespace {

/// The distinct values of each numeric variable.
space::Grids numbers_of(std::span<const space::Architecture> architectures) {
  space::Grids grids;
  for (std::size_t variable = 0; variable < architectures.front().numbers.size(); ++variable) {
    std::set<double> values;
    for (const space::Architecture& architecture : architectures) values.insert(architecture.numbers[variable]);
    grids.emplace_back(values.begin(), values.end());
  }
  return grids;
}

}  // namespace

std::vector<const Output*> transfer_sources(const Predictor& predictor, const data::LabelSpec& label) {
  std::vector<const Output*> sources;
  for (const Output& output : predictor.outputs) {
    if (output.label == label.name && output.origin == Origin::trained && output.regressor->takes(Input::architectures))
      sources.push_back(&output);
  }
  if (label.per != data::Per::task) return sources;

  // Each task builds on the pooled output, so that adds nothing to them.
  std::erase_if(sources, [](const Output* source) { return source->context == pooled_context; });
  // Each source costs a prediction, and there may be hundreds of tasks.
  constexpr std::size_t most_tasks = 64;
  // Names may follow the descriptions, so their order must not decide among tasks with as many rows.
  if (sources.size() > most_tasks)
    std::ranges::stable_sort(sources, {}, [](const Output* source) { return fingerprint(source->context); });
  std::ranges::stable_sort(sources, std::greater(), &Output::rows);
  sources.resize(std::min(sources.size(), most_tasks));
  return sources;
}

gp::Vector likeness_of_sources(const Predictor& predictor, const data::LabelSpec& label, const data::Context& context) {
  const Output* described = predictor.described_output(label.name);
  if (described == nullptr || !predictor.task_features.describes(context)) return {};
  const auto* regressor = dynamic_cast<const NewTaskRegressor*>(described->regressor.get());
  const TaskCode code = predictor.task_features.code(context);
  if (regressor == nullptr || regressor->parts().order.scales.size() != std::ssize(code) ||
      !std::ranges::equal(regressor->parts().sources, transfer_sources(predictor, label), {}, {}, &Output::regressor))
    fail("the model is damaged: its output for described tasks does not fit the others");
  const gp::Vector weights = regressor->parts().order.weights(as_description(code));
  return weights * weights.size();
}

bool suits_trees(const StructureFeatures& structure) {
  return structure.space().has_points() && (!structure.space().shape().raw_features || !structure.known().empty());
}

Transfer::Transfer(const Predictor& predictor, data::LabelSpec label, Options options, const Runner& runner)
    : predictor_(predictor),
      label_(std::move(label)),
      options_(std::move(options)),
      runner_(runner),
      sources_(options_.pooled != nullptr ? std::vector{options_.pooled} : transfer_sources(predictor, label_)) {
  if (sources_.empty()) fail("this run does not predict {}", label_.name);
  for (const Output* source : sources_) regressors_.push_back(source->regressor);
}

TaskCode Transfer::code_for(const data::Context& context) const {
  if (!sources_.front()->any_task) return {};
  Router router(predictor_, runner_);
  const bool has_images = context.images || predictor_.catalog.knows(context.task, context.classes);
  if (predictor_.extractor.width > 0 ? has_images : predictor_.task_features.describes(context))
    return router.task_code(context);
  if (const Output* shared = predictor_.shared_output(label_.name))
    return dynamic_cast<const TransferRegressor&>(*shared->regressor).parts().task;

  // An older model has no typical task, and nor has one that learned from one task. So one that it knows stands in.
  if (!predictor_.task_features.empty())
    return router.task_code({.task = predictor_.task_features.tasks.begin()->first});
  const auto& tasks = predictor_.catalog.tasks;
  return predictor_.features.encoder->encode_task(tasks.empty() ? data::Members{0, 1} : tasks.begin()->second, runner_);
}

gp::TransferInputs Transfer::inputs(std::span<const space::Architecture> architectures, const TaskCode& task) const {
  Batch batch(predictor_.features, architectures, {}, runner_);
  return {TransferRegressor::predict_sources(regressors_, task, batch), batch.structure()};
}

gp::TransferPrior Transfer::prior_for(std::span<const space::Architecture> architectures, const TaskCode& task) const {
  const StructureFeatures& structure = *predictor_.features.structure;
  gp::TransferPrior prior{.label = label_, .structure_blocks = structure.blocks(), .seed = options_.seed};
  space::Grids seen = predictor_.seen_numbers;
  if (const auto index = predictor_.space->resolution_index(); index && !seen.empty()) {
    const space::NumberVariable& variable = predictor_.space->numbers()[*index];
    const std::vector<double> own = numbers_of(architectures)[*index];
    if (std::ranges::all_of(sources_, [&](const Output* source) { return source->support->never_varied(variable); })) {
      seen[*index].clear();
      if (own.size() > 1) prior.new_resolution = structure.numbers_block();
    }
    seen[*index].insert(seen[*index].end(), own.begin(), own.end());
  }
  constexpr std::size_t reference_rows = 500;
  const space::Grids grids = grids_within(*predictor_.space, seen);
  gp::TransferInputs& reference = references_[{grids, task}];
  if (reference.sources.size() == 0)
    reference = inputs(reference_samples(predictor_, grids, reference_rows, options_.seed, runner_), task);
  prior.reference = reference;
  return prior;
}

Transfer::Result Transfer::fit(const data::Dataset& dataset, const std::string& context,
                               const std::vector<data::Observation>& observations) const {
  std::vector<space::Architecture> architectures;
  std::vector<double> values;
  for (const data::Observation& observation : observations) {
    architectures.push_back(dataset.subjects[observation.row].architecture);
    values.push_back(observation.value);
  }
  const data::Context& first_context = dataset.subjects[observations.front().row].context;
  const TaskCode task =
      with_place([&] { return dataset.place(observations.front().row); }, [&] { return code_for(first_context); });
  gp::TransferInputs rows = inputs(architectures, task);
  const bool in_training = options_.pooled != nullptr;
  for (std::size_t at = 0; in_training && at < observations.size(); ++at) {
    if (const double unseen = options_.pooled_without(observations[at].row); !std::isnan(unseen))
      rows.sources(at, 0) = unseen;
  }

  Output output{.label = label_.name,
                .context = context,
                .origin = in_training ? Origin::trained : Origin::adapted,
                .conditions = data::conditions_for(label_.per, first_context)};
  const StructureFeatures& structure = *predictor_.features.structure;
  const gp::TransferFit fit = with_place([&] { return dataset.name + ", " + output.title(); },
                                         [&] {
                                           gp::TransferPrior prior = prior_for(architectures, task);
                                           prior.likeness = likeness_of_sources(predictor_, label_, first_context);
                                           return gp::fit_transfer(prior, rows, values,
                                                                   {.inducing_points = options_.inducing_points,
                                                                    .try_trees = suits_trees(structure),
                                                                    .keep_failed = options_.keep_failed,
                                                                    .seed = options_.seed},
                                                                   runner_);
                                         });

  SeenRows seen{.labels = values};
  for (const space::Architecture& architecture : architectures) seen.architectures.push_back(&architecture);
  const Output& most_alike = *sources_[fit.most_alike];
  const space::Numbers constants =
      predictor_.space->has_resolution() ? constant_numbers(numbers_of(architectures)) : space::Numbers();
  output.rows = seen.labels.size();
  output.regressor = std::make_shared<TransferRegressor>(
      TransferRegressor::Parts{regressors_, fit.scaling, fit.model, task, constants});
  output.support = std::make_shared<Support>(fit_adapted_support(label_, seen, structure, *most_alike.support));
  std::vector<double> left_out;
  for (const data::Estimate& estimate : fit.left_out) left_out.push_back(estimate.value);
  if (is_like_a_constant(fit.left_out_labels, left_out)) output.verdict = Verdict::learned_nothing;

  AddedContext added{label_,      context, values.size(), {}, most_alike.context, fit.correlation, fit.left_out_labels,
                     fit.left_out};
  return {std::move(output), std::move(added)};
}

Indices Transfer::most_informative(std::span<const space::Architecture> architectures, std::size_t measured,
                                   int count) const {
  const TaskCode task = code_for({});
  return gp::most_informative(prior_for(architectures, task), inputs(architectures, task), measured, count, runner_);
}

}  // namespace archcast::model
