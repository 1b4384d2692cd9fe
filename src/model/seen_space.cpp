#include "model/seen_space.hpp"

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
    architecture = space.repair({space.sample(rng).choices, space::draw_numbers(grids, rng)}, rng).value();
    space::KnownFeatures known;
    for (const KnownFeature& feature : structure.known()) known[feature.name] = rng.pick(feature.knots);
    if (!known.empty()) architecture.known = std::make_shared<space::KnownFeatures>(std::move(known));
  }
  return result;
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

}  // namespace archcast::model
