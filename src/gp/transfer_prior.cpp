#include "gp/transfer_prior.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace archcast::gp {
namespace {

/// A positive number, by the mean and the deviation of its logarithm.
struct LogNormal {
  double mean, deviation;

  double draw(Rng& rng) const { return std::exp(mean + (deviation * rng.normal())); }
};

/// What a context may have beyond its lead.
enum Part : std::uint8_t { of_sources, of_structure, of_kernel, of_noise, parts };

/// What is expected of contexts of one kind.
struct ContextPrior {
  double close;              ///< The chance that one follows its lead almost exactly.
  double unlike;             ///< The chance that it does not follow it at all.
  double least_correlation;  ///< With its lead, for the others.
  double shared_lead;        ///< The chance that its lead is the shared effect.
  double pull;               ///< The share of the shared effect in the other leads.
  /// Whether the sources are a fair sample of such contexts. What sets them apart from their mean then shows how, and
  /// how far, a new one deviates.
  bool sampled_by_sources;
  std::array<double, parts> usual_parts;  ///< In proportion to their variances.
};

// All of these were chosen on hardware and rows that no reported figure has. Devices come in kinds, within which they
// are nearly the same, and time is linear in a few costs. Tasks differ by degrees, and their labels are noisy.
constexpr ContextPrior hardware_prior{0.5, 0.15, 0, 0.2, 0, false, {1, 4, 1, 1}};
constexpr ContextPrior task_prior{0.05, 0.05, 0.4, 0.65, 0.35, true, {1, 1, 2, 3}};
/// For a context that follows its lead loosely: the deviations of the logs of its shares. They were chosen on
/// the same rows. A few sources, and fewer blocks, usually account for most of a deviation.
constexpr double unevenness_of_parts = 1.3;
constexpr double unevenness_of_sources = 1.8;
constexpr double unevenness_of_blocks = 3;
/// The variances of a context that follows its lead closely, as shares of its whole variance.
constexpr LogNormal close_source{-6, 3};
constexpr LogNormal close_structure{-8, 2.5};
constexpr LogNormal close_noise{-6, 3};
/// For a context that deviates as the sources do: its deviation's variance over theirs, and its noise over its lead's.
constexpr LogNormal usual_spread{-0.2, 0.8};
constexpr LogNormal usual_label_noise{-0.5, 1};
constexpr double level_variance = 4;

const ContextPrior& context_prior(const data::LabelSpec& label) {
  return label.per == data::Per::hardware ? hardware_prior : task_prior;
}

/// For each column of `structure`, its share of what a ridge regression explains of the `effects`. What sets the known
/// contexts apart is likely to set a new one apart too.
Vector relevances_for(const Matrix& structure, const Matrix& effects) {
  // In units of a block's variance. The effects have no noise, so it only has to settle collinear columns.
  constexpr double penalty = 0.01;
  constexpr double even_share = 0.1;  // It leaves some to what no source depends on.
  Matrix products = column_products(structure) / structure.rows();
  const Eigen::ArrayXd variances = products.diagonal();
  products.diagonal().array() += penalty;
  const Matrix root = inverse_cholesky_upper(products);
  const Matrix weights = product(root, product(root.transpose(), product(structure.transpose(), effects)));
  const Eigen::ArrayXd explained = (weights.rowwise().squaredNorm().array() * variances) + 1e-12;
  return ((1 - even_share) * explained / explained.sum()) + (even_share * variances / variances.sum());
}

/// Random shares that add up to 1.
Vector draw_shares(Eigen::Index count, double unevenness, Rng& rng) {
  const Vector weights = Vector::NullaryExpr(count, [&] { return LogNormal{0, unevenness}.draw(rng); });
  return weights / weights.sum();
}

}  // namespace

/// One draw, for a context whose variance over the space is 1.
struct TransferDesign::Draw {
  Vector variances;  ///< [groups]
  double noise = 0;
  double slope = 0;  ///< What is expected of the lead's weight.
  double slope_deviation = 0;
};

FeatureBlocks TransferPrior::blocks_with_sources() const {
  const Eigen::Index sources = reference.sources.cols();
  FeatureBlocks blocks;
  for (Eigen::Index source = 0; source < sources; ++source) add_block(blocks, "source", 1);
  for (const FeatureBlock& block : structure_blocks) blocks.emplace_back(block).first += sources;
  return blocks;
}

TransferDesign::TransferDesign(const TransferPrior& prior, SourceScaling scaling, const TransferInputs& anchors)
    : prior_(prior), scaling_(std::move(scaling)), sources_(anchors.sources.cols()) {
  const Matrix reference = prior.reference.features(scaling_).cast<double>();
  const Vector means = reference.colwise().mean();
  const Vector deviations = (reference.rowwise() - means.transpose()).colwise().norm() / std::sqrt(reference.rows());
  std::vector<double> scales;
  const auto add_group = [&](std::int64_t first, std::int64_t size, Eigen::Index group) {
    const auto varies = [&](std::int64_t column) { return deviations[column] > 1e-6 * std::abs(means[column]); };
    for (std::int64_t column = first; column < first + size; ++column) {
      if (!varies(column) && group >= sources_) continue;
      basis_.columns.push_back(column);
      scales.push_back(varies(column) ? 1 / (deviations[column] * std::sqrt(size)) : 0);
      group_of_.push_back(group);
    }
  };
  for (Eigen::Index source = 0; source < sources_; ++source) add_group(source, 1, source);
  for (Eigen::Index block = 0; block < std::ssize(prior.structure_blocks); ++block) {
    const FeatureBlock& about = prior.structure_blocks[block];
    add_group(sources_ + about.first, about.size, sources_ + block);
    if (prior.new_resolution && prior.new_resolution->first == about.first) resolution_group_ = sources_ + block;
  }
  basis_.centre = means(basis_.columns);
  basis_.linear_scale = as_vector(scales);
  const Matrix standardised = basis_.select(prior.reference.features(scaling_)) * basis_.linear_scale.asDiagonal();
  const Matrix of_sources = mix_sources(standardised.leftCols(sources_));
  const Matrix structure = standardised.rightCols(basis_.inputs() - sources_);
  Matrix effects = standardised.leftCols(sources_) * of_sources;
  effects.middleCols(sources_, sources_).setZero();
  set_kernel(anchors, structure.cols() > 0 ? relevances_for(structure, effects) : Vector());
  group_of_.insert(group_of_.end(), basis_.points(), kernel_group());
  group_of_.push_back(level_group());
  for (Eigen::Index lead = 0; lead <= sources_; ++lead) group_of_.push_back(lead_group(lead));

  mixing_ = Matrix::Identity(basis_.size(), basis_.size() + sources_ + 1);
  mixing_.topLeftCorner(sources_, sources_) = of_sources.leftCols(sources_);
  mixing_.topRightCorner(sources_, sources_ + 1) = of_sources.rightCols(sources_ + 1);
  const Vector mean = standardised.leftCols(sources_).rowwise().mean();
  spread_of_sources_ =
      (standardised.leftCols(sources_).colwise() - mean).squaredNorm() / sources_ / std::max(mean.squaredNorm(), 1e-9);
  shared_deviation_ = quantile(as_values(deviations.head(sources_)), 0.5);
  if (resolution_group_) take_out_resolution(standardised);
}

Matrix TransferDesign::mix_sources(const Matrix& sources) const {
  const ContextPrior& expected = context_prior(prior_.label);
  const auto at_unit_variance = [&](const Matrix& mix) -> Matrix {
    return mix / std::max((sources * mix).norm() / std::sqrt(sources.rows() * mix.cols()), 1e-3);
  };
  Matrix result(sources_, (2 * sources_) + 1);
  const Matrix alone = Matrix::Identity(sources_, sources_);
  result.leftCols(sources_) = expected.sampled_by_sources ? at_unit_variance(alone.array() - (1.0 / sources_)) : alone;
  const Vector shared = at_unit_variance(prior_.source_weights());
  for (Eigen::Index source = 0; source < sources_; ++source)
    result.col(sources_ + source) =
        at_unit_variance(((1 - expected.pull) * alone.col(source)) + (expected.pull * shared));
  result.rightCols(1) = shared;
  return result;
}

void TransferDesign::set_kernel(const TransferInputs& anchors, const Vector& relevances) {
  // In length scales, how far a usual row lies from the centre by its sources, by its structure, and by its resolution.
  constexpr double by_sources = 0.5;
  constexpr double by_structure = 0.8;
  constexpr double by_resolution = 0.3;
  basis_.kernel_scale = basis_.linear_scale;
  for (Eigen::Index input = 0; input < basis_.inputs(); ++input) {
    const auto group = static_cast<Eigen::Index>(group_of_[input]);
    double& scale = basis_.kernel_scale[input];
    if (resolution_group_) {
      scale *= group == resolution_group_ ? by_resolution : 0;
    } else if (group < sources_) {
      scale *= by_sources / std::sqrt(sources_);
    } else {
      scale *= by_structure * std::sqrt(relevances[input - sources_] * prior_.structure_blocks[group - sources_].size);
    }
  }
  const Matrix points = basis_.kernel_inputs(basis_.select(anchors.features(scaling_)));
  Indices distinct;
  for (Eigen::Index row = 0; row < points.rows() && distinct.size() < Mixture::most_rows; ++row) {
    if (std::ranges::none_of(distinct,
                             [&](std::size_t other) { return (points.row(row) - points.row(other)).norm() < 1e-4; }))
      distinct.push_back(row);
  }
  basis_.set_inducing(points(distinct, Eigen::placeholders::all));
  basis_.variance = 1;
}

/// Features such as log MACs rise with the resolution, and would bend the ranking within one to explain its effect. So
/// each is replaced by what a regression on the resolution's features leaves of it.
void TransferDesign::take_out_resolution(const Matrix& standardised) {
  Indices own;
  for (Eigen::Index input = 0; input < basis_.inputs(); ++input) {
    if (std::cmp_equal(group_of_[input], *resolution_group_)) own.push_back(input);
  }
  const Matrix resolution = standardised(Eigen::placeholders::all, own);
  Matrix products = column_products(resolution);
  products.diagonal().array() += 1e-4 * resolution.rows();
  const Matrix slopes = gram(inverse_cholesky_upper(products)) * resolution.transpose() * standardised;
  for (Eigen::Index input = sources_; input < basis_.inputs(); ++input) {
    // What a choice shares with the resolution in the sample is chance.
    const double explained = (resolution * slopes.col(input)).squaredNorm() / standardised.col(input).squaredNorm();
    if (explained > 0.1 && std::cmp_not_equal(group_of_[input], *resolution_group_))
      mixing_(own, input) = -slopes.col(input);
  }
}

void TransferDesign::draw_close(Draw& draw, Rng& rng) const {
  for (Eigen::Index group = 0; group <= kernel_group(); ++group)
    draw.variances[group] = std::min(2.0, (group < sources_ ? close_source : close_structure).draw(rng));
  draw.noise = std::clamp(close_noise.draw(rng), 1e-5, 1.0);
  draw.slope = 1;
  draw.slope_deviation = 0.3;
}

/// What the lead leaves is shared at random among the other sources, the structure, the kernel and the noise.
void TransferDesign::draw_loose(Draw& draw, double correlation, Rng& rng, std::optional<double> noise_share) const {
  Vector left =
      draw_shares(parts, unevenness_of_parts, rng).cwiseProduct(as_vector(context_prior(prior_.label).usual_parts));
  if (sources_ == 1) left[of_sources] = 0;
  if (noise_share) left[of_noise] = left.head(of_noise).sum() * *noise_share / (1 - *noise_share);
  left *= (1 - (correlation * correlation)) / left.sum();
  const Eigen::Index blocks = kernel_group() - sources_;
  draw.variances.head(sources_) = left[of_sources] * draw_shares(sources_, unevenness_of_sources, rng);
  draw.variances.segment(sources_, blocks) = left[of_structure] * draw_shares(blocks, unevenness_of_blocks, rng);
  // Within a length scale or so, the kernel varies by about half of its variance.
  draw.variances[kernel_group()] = 2 * left[of_kernel];
  draw.variances.array() += 1e-9;
  draw.noise = left[of_noise];
  draw.slope = correlation;
  draw.slope_deviation = correlation == 0 ? 0.4 : 0.15;
}

void TransferDesign::draw_like_sources(Draw& draw, Rng& rng) const {
  const double deviation = 1e-3 + (spread_of_sources_ * usual_spread.draw(rng));
  const double noise = usual_label_noise.draw(rng);
  draw_loose(draw, 1 / std::sqrt(1 + deviation + noise), rng, noise / (deviation + noise));
}

Mixture::Priors TransferDesign::draw_priors(Eigen::Index draws, double same_unit, std::size_t rows) const {
  const ContextPrior& expected = context_prior(prior_.label);
  const Eigen::Index groups = lead_group(sources_) + 1;
  Mixture::Priors priors{group_of_, Matrix(groups, draws), Vector(draws), Indices(draws), Vector(draws)};
  // The general prior counts as two contrasts between sources.
  const double say_of_sources = expected.sampled_by_sources ? (sources_ - 1.0) / (sources_ + 1.0) : 0;
  Rng rng(prior_.seed);
  for (Eigen::Index at = 0; at < draws; ++at) {
    Draw draw{Vector::Constant(groups, 1e-9)};
    const double kind = rng.uniform();
    if (kind < expected.close) {
      draw_close(draw, rng);
    } else if (kind > 1 - expected.unlike) {
      draw_loose(draw, 0, rng);
    } else if (rng.uniform() < say_of_sources) {
      draw_like_sources(draw, rng);
    } else {
      draw_loose(draw, std::lerp(expected.least_correlation, 0.99, std::pow(rng.uniform(), 0.7)), rng);
    }
    const bool shared = rng.uniform() < expected.shared_lead;
    const Eigen::Index lead = shared ? sources_ : at % sources_;
    draw.variances[lead_group(lead)] += draw.slope_deviation * draw.slope_deviation;

    // The context varies as much as its lead does, or as much as its rows show.
    const double of_lead = same_unit * (shared ? shared_deviation_ : 1 / basis_.linear_scale[lead]);
    const bool like_lead = rng.uniform() < 0.5 && of_lead > 0.05 && of_lead < 20;
    const LogNormal as_rows_show{resolution_group_ ? -1.0 : 0.0,
                                 (resolution_group_ ? 0.5 : 0.15) + (0.8 / std::sqrt(rows))};
    const double deviation = like_lead ? of_lead * LogNormal{0, 0.35}.draw(rng) : as_rows_show.draw(rng);
    priors.variances.col(at) = deviation * deviation * draw.variances;
    priors.variances(level_group(), at) = level_variance * std::max(1.0, deviation * deviation);
    if (resolution_group_) {
      for (const Eigen::Index group : {*resolution_group_, kernel_group()})
        priors.variances(group, at) = LogNormal{0, 1}.draw(rng);
    }
    priors.noises[at] = std::max(1e-5, deviation * deviation * draw.noise);
    priors.leads[at] = basis_.size() + lead;
    priors.slopes[at] = deviation * draw.slope;
  }
  return priors;
}

Matrix TransferDesign::functions(const TransferInputs& rows, int threads) const {
  return product(basis_.expand(rows.features(scaling_), threads).functions, mixing_, threads);
}

GaussianProcess TransferDesign::process(const Mixture& mixture) const {
  // The basis has a kernel of variance 1. The process gets the mixture's, which sets how fast its intervals widen.
  Basis scaled = basis_;
  scaled.variance = mixture.variance(kernel_group());
  Matrix to_weights = mixing_;
  to_weights.middleRows(basis_.inputs(), basis_.points()) /= std::sqrt(scaled.variance);
  return {std::move(scaled), mixture.posterior(to_weights)};
}

}  // namespace archcast::gp
