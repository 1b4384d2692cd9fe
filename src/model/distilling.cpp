#include "model/distilling.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "data/conditions.hpp"
#include "gp/fitting.hpp"
#include "gp/imitation.hpp"
#include "model/regressors/memory_regressor.hpp"
#include "model/regressors/operator_regressor.hpp"
#include "model/regressors/process_regressor.hpp"
#include "model/routing.hpp"
#include "model/seen_space.hpp"
#include "model/support_fitting.hpp"
#include "model/transfer.hpp"
#include "space/registry.hpp"

namespace archcast::model {
namespace {

/// Picks the outputs to keep.
using OutputFilter = std::function<bool(const Output&)>;

/// Even draws hardly ever come near the smallest or the largest architectures, and searches go there. So each sample
/// leans, by a random degree, toward a random half of the operations.
void spread_out(space::Architecture& sample, const space::Space& space, Rng& rng) {
  space::Choices favoured;
  for (std::int16_t choice = space::empty_node; choice < static_cast<std::int16_t>(space.operations()); ++choice) {
    if (rng.uniform() < 0.4) favoured.push_back(choice);
  }
  const double degree = rng.uniform();
  for (std::size_t position = 0; position < sample.choices.size(); ++position) {
    space::Choices possible;
    std::ranges::set_intersection(space.shape().choices[position], favoured, std::back_inserter(possible));
    if (!possible.empty() && rng.uniform() < degree)
      sample.choices[position] = possible.front() == space::empty_node ? space::empty_node : rng.pick(possible);
  }
}

/// One sample in so many is an even draw. The intervals get the width that they have at those.
constexpr std::size_t even_stride = 4;

/// Architectures with the choices and numbers that the output has seen.
std::vector<space::Architecture> samples_for(const Predictor& predictor, const Output& output, std::uint64_t seed,
                                             const Runner& runner) {
  constexpr std::size_t count = 4000;
  const space::Space& space = *predictor.space;
  Rng rng(mix_seed(seed, 1));
  const auto within_subspace = [&](space::Architecture sample, const space::Architecture& otherwise) {
    sample.choices = space::Subspace{output.support->choices}.repair(sample.choices, rng);
    return space.repair(std::move(sample), rng).value_or(otherwise);
  };
  std::vector<space::Architecture> evens;
  std::vector<space::Architecture> samples;
  for (space::Architecture sample :
       sample_on_grids(*predictor.features.structure, grids_within(space, output.support->numbers), count, seed)) {
    evens.push_back(within_subspace(sample, sample));
    if (space.shape().raw_features && samples.size() % even_stride != 0) spread_out(sample, space, rng);
    samples.push_back(within_subspace(sample, evens.back()));
  }
  // Far outside, the predictions are arbitrary, and a small process would spend itself on following them.
  Batch batch(predictor.features, samples, {}, runner);
  data::Estimates marks(samples.size());
  output.support->mark(batch, marks);
  for (std::size_t at = 0; at < samples.size(); ++at) {
    if (marks[at].outside) samples[at] = evens[at];
  }
  return samples;
}

/// The output, as a process over the student's structure features.
Output imitate_output(const Predictor& teacher, Output output, const StructureFeatures& student, std::uint64_t seed,
                      const Runner& runner) {
  const data::LabelSpec& label = *teacher.find_label(output.label);
  const std::vector<space::Architecture> samples = samples_for(teacher, output, seed, runner);
  Batch batch(teacher.features, samples, {}, runner);
  data::Estimates estimates = output.regressor->predict(batch);
  // A new support is fitted to the samples that lie inside the old one.
  if (student.of_graphs() != teacher.features.structure->of_graphs()) {
    data::Estimates marks(samples.size());
    output.support->mark(batch, marks);
    for (std::size_t row = 0; row < marks.size(); ++row)
      estimates[row].outside = estimates[row].outside || marks[row].outside;
  }
  SeenRows inside;
  std::vector<double> values;
  for (const data::Estimate& estimate : estimates) {
    if (!estimate.outside) {
      inside.architectures.push_back(&samples[values.size()]);
      inside.labels.push_back(estimate.value);
    }
    values.push_back(estimate.value);
  }
  const gp::FeatureMatrix features = student.compute(samples, runner.threads);
  const gp::Warp warp = gp::fit_warp(student.blocks(), label, {features, gp::as_vector(values)}, seed, runner);
  std::vector<double> below;
  std::vector<double> above;
  for (std::size_t row = 0; row < estimates.size(); row += even_stride) {
    const data::Estimate& estimate = estimates[row];
    below.push_back(warp.to_learned_scale(estimate.value) - warp.to_learned_scale(estimate.low));
    above.push_back(warp.to_learned_scale(estimate.high) - warp.to_learned_scale(estimate.value));
  }
  const double deviation = (mean(below) + mean(above)) / (2 * gp::ErrorDistribution::normal);
  // An error of 35% of the deviation adds 6% to it. A label with few outputs can afford the size of a closer copy.
  const double tolerance = deviation * std::min(0.35, 0.09 * std::sqrt(1.0 + teacher.outputs_of(label.name).size()));
  const gp::LabelModel model{warp,
                             {-mean(below) / deviation, mean(above) / deviation},
                             gp::imitate(student.blocks(), {features, gp::as_vector(warp.to_learned_scale(values))},
                                         deviation, tolerance, seed, runner)};

  // The layer model marks its own rows, and a sibling's costs are not those of the student.
  if (output.regressor->takes(Input::layers) || output.regressor->reads_graphs() ||
      student.space().spec() != teacher.space->spec() ||
      student.of_graphs() != teacher.features.structure->of_graphs()) {
    if (inside.labels.size() < samples.size() / 2)
      fail("{} has not seen the layers of most architectures, so it cannot stand in for them without its layer model",
           output.title());
    output.support = std::make_shared<Support>(fit_support(label, inside, student));
  }
  output.regressor = std::make_shared<ProcessRegressor>(model, 0, constant_numbers(output.support->numbers));
  return output;
}

Predictor imitate_outputs(const Predictor& teacher, const space::SpacePtr& space, const OutputFilter& wanted,
                          std::uint64_t seed, const Runner& runner, bool keeps_graphs = true) {
  Predictor student = Predictor::for_space(space, teacher.features.structure->known(),
                                           keeps_graphs && teacher.features.structure->of_graphs());
  student.usual_numbers = teacher.usual_numbers;
  student.seen_numbers = teacher.seen_numbers;
  student.task_features = teacher.task_features;
  Progress progress(runner, "distilling", teacher.outputs.size());
  for (const Output& output : teacher.outputs) {
    if (wanted(output) && output.regressor->takes(Input::architectures))
      student.outputs.push_back(imitate_output(teacher, output, *student.features.structure, seed, runner));
    progress.advance();
  }
  std::ranges::copy_if(teacher.labels, std::back_inserter(student.labels), [&](const data::LabelSpec& label) {
    return std::ranges::count(student.outputs, label.name, &Output::label) > 0;
  });
  return student;
}

/// Rates hold no rows. Most of their size is in the posterior's directions, of which the first few matter.
Predictor compact_rates(Predictor predictor, const OutputFilter& wanted) {
  std::erase_if(predictor.outputs, std::not_fn(wanted));
  constexpr Eigen::Index directions = 48;
  for (Output& output : predictor.outputs) {
    if (dynamic_cast<const MemoryRegressor*>(output.regressor.get()) != nullptr) continue;
    const OperatorRegressor* regressor = as_operator_regressor(output.regressor);
    if (regressor == nullptr)
      fail("of ONNX models, only {} has a compact form, and this run also has {}", data::latency_label, output.label);
    OperatorRegressor::Parts parts = regressor->parts();
    parts.rates = parts.rates.with_directions(directions);
    output.regressor = std::make_shared<OperatorRegressor>(std::move(parts));
  }
  return predictor;
}

}  // namespace

Predictor compact(const Predictor& predictor, const Strings& hardware, std::uint64_t seed, const Runner& runner,
                  bool keeps_graphs) {
  for (const std::string& name : hardware) check_chosen_context(predictor, {.hardware = name});
  const auto wanted = [&](const Output& output) {
    const data::LabelSpec* label = predictor.find_label(output.label);
    return label != nullptr && !output.any_task &&
           (hardware.empty() || label->per != data::Per::hardware || position(hardware, output.context) ||
            position(hardware, data::Setup::parse(output.context).name));
  };
  if (!predictor.space->has_points()) return compact_rates(predictor, wanted);
  for (const Output& output : predictor.outputs) {
    if (!output.any_task) continue;
    if (output.origin != Origin::shared) fail("a model whose network reads tasks has no compact form");
    runner.warn("the compact form predicts {} for the known tasks, and not from a description", output.label);
  }
  if (predictor.needs_built_graphs())
    fail("a compact form is fitted to thousands of graphs, which is too many for a function of your own");
  const auto is_rates = [&](const Output& output) {
    return keeps_graphs && wanted(output) && output.regressor->reads_graphs();
  };
  Predictor result = imitate_outputs(
      predictor, predictor.space, [&](const Output& output) { return wanted(output) && !is_rates(output); }, seed,
      runner, keeps_graphs);
  std::ranges::copy(compact_rates(predictor, is_rates).outputs, std::back_inserter(result.outputs));
  result.labels = predictor.labels;
  std::erase_if(result.labels, [&](const data::LabelSpec& label) {
    return std::ranges::count(result.outputs, label.name, &Output::label) == 0;
  });
  if (result.outputs.empty()) fail("this run predicts nothing for architectures, so it has no compact form");
  return result;
}

bool are_siblings(const space::SpaceSpec& one, const space::SpaceSpec& other) {
  return std::ranges::count(space::other_widths({one.name}), other.name, &space::SpaceSpec::name) > 0;
}

Predictor sources_for_sibling(const Predictor& predictor, const space::SpacePtr& sibling, const Strings& labels,
                              std::uint64_t seed, const Runner& runner) {
  const auto wanted = [&](const Output& output) {
    const data::LabelSpec* label = predictor.find_label(output.label);
    if (label == nullptr || !position(labels, output.label)) return false;
    const std::vector<const Output*> sources = transfer_sources(predictor, *label);
    if (sources.empty()) return false;
    // Of a model that reads images, only the shared ranking can be carried over.
    return sources.front()->any_task ? output.origin == Origin::shared : std::ranges::count(sources, &output) > 0;
  };
  Predictor result = imitate_outputs(predictor, sibling, wanted, seed, runner);
  if (result.outputs.empty())
    fail("the run has no model of {} that could be carried over to {}", listing(labels, "or"), sibling->name());
  for (Output& output : result.outputs) {
    output.origin = Origin::trained;
    output.source_only = true;
    output.context =
        fmt::format("{} in {}", output.context.empty() ? "the run's own" : output.context, predictor.space->name());
  }
  return result;
}

}  // namespace archcast::model
