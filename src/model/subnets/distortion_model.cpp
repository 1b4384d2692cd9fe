#include "model/subnets/distortion_model.hpp"

#include <cmath>

#include "gp/rate_fitting.hpp"

namespace archcast::model {
namespace {

namespace edit = graph::edit;

/// The groups of weights, each with its prior deviation in log distortion.
enum class Effect : std::uint8_t { level, kind, depth, block, slope, block_slope, choice, count };
constexpr std::array<double, 8> effect_deviations{3, 2, 1, 1, 0.3, 0.15, 0.3, 0.3};

enum class Change : std::uint8_t { narrowed, removed, int8, int4, resized };

gp::RateFeature feature_of(Effect effect, std::initializer_list<std::size_t> parts, double value = 1) {
  constexpr std::size_t part_range = 512;
  std::size_t key = 0;
  for (const std::size_t part : parts) key = (key * part_range) + part;
  return {static_cast<gp::RateKey>((static_cast<std::size_t>(effect) << 32U) + key), value};
}

/// A block that is removed has the rate of its cuts, and a further effect.
gp::RateTerm block_term(const edit::Structure& structure, std::size_t block, Change change, double amount) {
  constexpr std::size_t depth_knots = 5;
  const edit::Block& own = structure.blocks[block];
  const std::size_t noun = position({"keep", "heads", "width"}, own.size_noun()).value();
  const auto family = static_cast<std::size_t>(change == Change::removed ? Change::narrowed : change);
  gp::RateTerm term{std::log(amount),
                    {{gp::level_key, 1},
                     feature_of(Effect::kind, {family, 3}),
                     feature_of(Effect::kind, {static_cast<std::size_t>(change), noun}, 0.5),
                     feature_of(Effect::block, {family, block})}};
  const double depth = static_cast<double>(block * (depth_knots - 1)) /
                       static_cast<double>(std::max<std::size_t>(structure.blocks.size() - 1, 1));
  for (std::size_t knot = 0; knot < depth_knots; ++knot)
    term.features.push_back(
        feature_of(Effect::depth, {family, noun, knot}, std::exp(-std::pow(depth - static_cast<double>(knot), 2))));
  return term;
}

std::optional<gp::RateTerm> size_term(const edit::Structure& structure, std::size_t block, int size) {
  const edit::Block& own = structure.blocks[block];
  if (size == own.full_size()) return std::nullopt;
  const std::size_t choice = std::ranges::find(own.sizes, size) - own.sizes.begin();
  const double unexplained = std::max(own.unexplained.at(choice), 1e-6);
  gp::RateTerm term = block_term(structure, block, size == 0 ? Change::removed : Change::narrowed, 0.1 * unexplained);
  const double from_usual = std::log(unexplained / 0.2);
  term.features.insert(term.features.end(), {feature_of(Effect::slope, {0}, from_usual),
                                             feature_of(Effect::block_slope, {block}, from_usual),
                                             feature_of(Effect::choice, {block, choice}, size == 0 ? 2 : 1)});
  return term;
}

std::optional<gp::RateTerm> precision_term(const edit::Structure& structure, std::size_t block,
                                           edit::Precision precision) {
  if (precision == edit::Precision::float32) return std::nullopt;
  return precision == edit::Precision::int8 ? block_term(structure, block, Change::int8, 3e-4)
                                            : block_term(structure, block, Change::int4, 3e-3);
}

std::optional<gp::RateTerm> resolution_term(const edit::Structure& structure, int resolution) {
  if (structure.resolutions.empty() || resolution == structure.resolutions.back()) return std::nullopt;
  const std::size_t choice = std::ranges::find(structure.resolutions, resolution) - structure.resolutions.begin();
  const double log_loss = std::log(1 - (1.0 * resolution / structure.resolutions.back()));
  return gp::RateTerm{log_loss,
                      {{gp::level_key, 1},
                       feature_of(Effect::kind, {static_cast<std::size_t>(Change::resized), 3}),
                       feature_of(Effect::slope, {1}, 2 * log_loss),
                       feature_of(Effect::choice, {structure.blocks.size(), choice})}};
}

std::vector<gp::RateTerm> terms_of_plan(const edit::Structure& structure, const edit::Plan& plan) {
  std::vector<gp::RateTerm> terms;
  const auto add = [&](const std::optional<gp::RateTerm>& term) {
    if (term) terms.push_back(*term);
  };
  for (std::size_t block = 0; block < plan.sizes.size(); ++block) {
    add(size_term(structure, block, plan.sizes[block]));
    add(precision_term(structure, block, plan.precisions[block]));
  }
  add(resolution_term(structure, plan.resolution));
  // Errors of several changes reinforce or hide each other.
  for (gp::RateTerm& term : terms) term.features.push_back(feature_of(Effect::count, {0}, std::log(terms.size())));
  return terms;
}

}  // namespace

DistortionModel::DistortionModel(const edit::Structure& structure, const std::vector<Observation>& observations,
                                 const Runner& runner)
    : structure_(structure) {
  constexpr double least_distortion = 1e-7;
  std::vector<gp::RateSample> samples;
  for (const auto& [plan, distortion, is_probe] : observations) {
    // A distortion levels off once the outputs are no longer related to the original's, so a high one says less.
    gp::RateSample sample{terms_of_plan(structure, plan), std::log(std::max(distortion, least_distortion)), is_probe,
                          1 + distortion};
    if (!sample.terms.empty()) samples.push_back(std::move(sample));
  }
  if (!samples.empty())
    rates_ = gp::fit_rates(samples, {{effect_deviations.begin(), effect_deviations.end()}}, false, runner).model;
}

gp::LogTime DistortionModel::predict(const std::optional<gp::RateTerm>& term) const {
  if (!term) return {-INFINITY, 0};
  return rates_ ? rates_->predict({*term}) : gp::LogTime{term->log_amount, 1};
}

gp::LogTime DistortionModel::of_size(std::size_t block, int size) const {
  return predict(size_term(structure_, block, size));
}

gp::LogTime DistortionModel::of_precision(std::size_t block, edit::Precision precision) const {
  return predict(precision_term(structure_, block, precision));
}

gp::LogTime DistortionModel::of_resolution(int resolution) const {
  return predict(resolution_term(structure_, resolution));
}

}  // namespace archcast::model
