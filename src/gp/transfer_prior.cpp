#include "gp/transfer_prior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace archcast::gp {
namespace {

/// A positive number, by the mean and the deviation of its logarithm.
struct LogNormal {
  double mean, deviation;

  double draw(Rng& rng) const { return std::exp(mean + (deviation * rng.normal())); }
};

/// How often a new context is expected to be of each kind.
struct Likeness {
  double close;        ///< It follows its lead almost exactly.
  double shared_lead;  ///< Its lead is the shared effect, and not one source.
};

// All of these were chosen on hardware and rows that no reported figure has.
constexpr Likeness hardware_likeness{.close = 0.6, .shared_lead = 0.2};
constexpr Likeness task_likeness{.close = 0.15, .shared_lead = 0.75};
constexpr double share_unlike = 0.05;
/// For a context that follows its lead loosely: the deviations of the logs of its shares, and how much more the noise
/// gets.
constexpr double unevenness_of_parts = 1.2;
constexpr double unevenness_of_blocks = 1.5;
constexpr double weight_of_noise = 3;
/// The variances of a context that follows its lead closely, as shares of its whole variance.
constexpr LogNormal close_source{-6, 3};
constexpr LogNormal close_structure{-8, 2.5};
constexpr LogNormal close_noise{-6, 3};
constexpr double level_variance = 4;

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
  set_kernel(anchors);
  group_of_.insert(group_of_.end(), basis_.points(), kernel_group());
  group_of_.push_back(level_group());
  group_of_.push_back(shared_group());

  mixing_ = Matrix::Identity(basis_.size(), basis_.size() + 1);
  const double deviation = standardised.leftCols(sources_).rowwise().sum().norm() / std::sqrt(reference.rows());
  mixing_.col(basis_.size()).head(sources_).setConstant(1 / std::max(deviation, 1e-6));
  shared_deviation_ = quantile(as_values(deviations.head(sources_)), 0.5);
  if (resolution_group_) take_out_resolution(standardised);
}

void TransferDesign::set_kernel(const TransferInputs& anchors) {
  // The sources together, and the blocks of structure together, each span about half a length scale.
  const double of_sources = 0.5 / std::sqrt(sources_);
  const double of_structure = 0.5 / std::sqrt(prior_.structure_blocks.size());
  basis_.kernel_scale = basis_.linear_scale;
  for (Eigen::Index input = 0; input < basis_.inputs(); ++input) {
    const auto group = static_cast<Eigen::Index>(group_of_[input]);
    if (resolution_group_) {
      basis_.kernel_scale[input] *= group == resolution_group_ ? 0.3 : 0;
    } else {
      basis_.kernel_scale[input] *= group < sources_ ? of_sources : of_structure;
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
void TransferDesign::draw_loose(Draw& draw, double correlation, Rng& rng) const {
  enum Part : std::uint8_t { of_sources, of_structure, of_kernel, of_noise, parts };
  Vector left = draw_shares(parts, unevenness_of_parts, rng);
  if (sources_ == 1) left[of_sources] = 0;
  left[of_noise] *= weight_of_noise;
  left *= (1 - (correlation * correlation)) / left.sum();
  const Eigen::Index blocks = kernel_group() - sources_;
  draw.variances.head(sources_) = left[of_sources] * draw_shares(sources_, unevenness_of_parts, rng);
  draw.variances.segment(sources_, blocks) = left[of_structure] * draw_shares(blocks, unevenness_of_blocks, rng);
  // Within a length scale or so, the kernel varies by about half of its variance.
  draw.variances[kernel_group()] = 2 * left[of_kernel];
  draw.variances.array() += 1e-9;
  draw.noise = left[of_noise];
  draw.slope = correlation;
  draw.slope_deviation = correlation == 0 ? 0.4 : 0.15;
}

Mixture::Priors TransferDesign::draw_priors(Eigen::Index draws, double same_unit, std::size_t rows) const {
  const Likeness likeness = prior_.label.per == data::Per::hardware ? hardware_likeness : task_likeness;
  Mixture::Priors priors{group_of_, Matrix(shared_group() + 1, draws), Vector(draws), Indices(draws), Vector(draws)};
  Rng rng(prior_.seed);
  for (Eigen::Index at = 0; at < draws; ++at) {
    Draw draw{Vector::Constant(shared_group() + 1, 1e-9)};
    const double kind = rng.uniform();
    if (kind < likeness.close) {
      draw_close(draw, rng);
    } else {
      const double correlation = kind > 1 - share_unlike ? 0 : std::lerp(0.4, 0.99, std::pow(rng.uniform(), 0.7));
      draw_loose(draw, correlation, rng);
    }
    const bool shared = rng.uniform() < likeness.shared_lead;
    const Eigen::Index source = at % sources_;
    draw.variances[shared ? shared_group() : source] += draw.slope_deviation * draw.slope_deviation;

    // The context varies as much as its lead does, or as much as its rows show.
    const double of_lead = same_unit * (shared ? shared_deviation_ : 1 / basis_.linear_scale[source]);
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
    priors.leads[at] = shared ? basis_.size() : source;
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
