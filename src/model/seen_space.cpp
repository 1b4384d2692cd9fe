#include "model/seen_space.hpp"

#include <set>

#include "core/error.hpp"
#include "space/built_graphs.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

namespace archcast::model {

std::vector<space::Architecture> sample_on_grids(const StructureFeatures& structure, const space::Grids& grids,
                                                 std::size_t count, std::uint64_t seed) {
  const space::Space& space = structure.space();
  Rng rng(seed);
  std::vector<space::Architecture> result(count);
  for (space::Architecture& architecture : result) {
    const space::Architecture drawn = space.sample(rng);
    architecture = space.repair({drawn.choices, space::draw_numbers(grids, rng)}, rng).value_or(drawn);
    space::KnownFeatures known;
    for (const KnownFeature& feature : structure.known()) known[feature.name] = rng.pick(feature.knots);
    if (!known.empty()) architecture.known = std::make_shared<space::KnownFeatures>(std::move(known));
  }
  return result;
}

std::vector<space::Architecture> build_within_budget(const Predictor& predictor,
                                                     std::vector<space::Architecture> samples, const Runner& runner) {
  if (!predictor.needs_built_graphs()) return samples;
  const space::BuiltGraphs& built = *predictor.space->built_graphs();
  std::set<space::Architecture> fresh;
  const auto is_too_many = [&](const space::Architecture& sample) {
    if (fresh.size() < space::BuiltGraphs::budget && !built.has_tried(sample)) fresh.insert(sample);
    return !built.has_tried(sample) && !fresh.contains(sample);
  };
  // Later samples that happen to have a graph would be no fair draw.
  samples.erase(std::ranges::find_if(samples, is_too_many), samples.end());
  predictor.space->prepare_graphs(samples, runner);
  std::erase_if(samples, [&](const space::Architecture& sample) { return built.has_failed(sample); });
  if (samples.empty()) fail("{} has failed for every point that was drawn", option_name("network"));
  return samples;
}

std::vector<space::Architecture> reference_samples(const Predictor& predictor, const space::Grids& grids,
                                                   std::size_t count, std::uint64_t seed, const Runner& runner) {
  std::vector<space::Architecture> samples = sample_on_grids(*predictor.features.structure, grids, count, seed);
  if (!predictor.needs_built_graphs()) return samples;
  constexpr std::size_t enough = 32;
  std::vector<space::Architecture> built = predictor.space->built_graphs()->points();
  Rng(seed).shuffle(built);
  samples.resize(std::min(count, std::max(built.size(), enough)));
  for (std::size_t at = 0; at < std::min(samples.size(), built.size()); ++at)
    samples[at] = {built[at].choices, built[at].numbers, nullptr, samples[at].known};
  return build_within_budget(predictor, std::move(samples), runner);
}

space::Grids grids_within(const space::Space& space, const space::Grids& seen) {
  space::Grids grids = space.grids();
  for (std::size_t variable = 0; variable < seen.size(); ++variable) {
    const auto [least, most] = std::ranges::minmax(seen[variable]);
    std::erase_if(grids[variable], [&](double value) { return value <= least || value >= most; });
    grids[variable].insert(grids[variable].end(), {least, most});
  }
  return grids;
}

std::vector<space::Architecture> sample_within_range(const Predictor& predictor, std::size_t count,
                                                     std::uint64_t seed) {
  return sample_on_grids(*predictor.features.structure, grids_within(*predictor.space, predictor.seen_numbers), count,
                         seed);
}

std::vector<space::Architecture> sample_seen_by(const Predictor& predictor, const Output& output, std::size_t count,
                                                std::uint64_t seed) {
  const space::Space& space = *predictor.space;
  std::vector<space::Architecture> samples =
      sample_on_grids(*predictor.features.structure, grids_within(space, output.support->numbers), count, seed);
  const space::Subspace seen{output.support->choices};
  Rng rng(mix_seed(seed, 1));
  for (space::Architecture& sample : samples) {
    if (const auto valid = space.repair({seen.repair(sample.choices, rng), sample.numbers}, rng))
      sample = {.choices = valid->choices, .numbers = valid->numbers, .known = sample.known};
  }
  return samples;
}

double tolerable_failure(const Predictor& predictor, const Runner& runner) {
  constexpr double added_chance = 0.2;
  const std::vector<space::Architecture> samples =
      reference_samples(predictor, grids_within(*predictor.space, predictor.seen_numbers), 500, 0, runner);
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

}  // namespace archcast::model
