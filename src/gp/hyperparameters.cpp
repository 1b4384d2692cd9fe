#include "gp/hyperparameters.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "gp/heavy_tails.hpp"

namespace archcast::gp {
namespace {

using Kind = FeatureBlock::Kind;

/// The exact likelihood takes cubic time, so it is taken of at most two subsets of the rows.
constexpr Eigen::Index subset_size = Hyperparameters::most_rows / 2;
// The prior deviations of log hyperparameters. That of a column around its block is 1.
constexpr double block_deviation = 2;
constexpr double shared_deviation = 1.5;  // Of the factor that all length scales share.
// The prior medians, for targets of variance 1. They were chosen on the panel's development half.
constexpr double usual_linear_variance = 0.15;
constexpr double linear_share_of_settings = 0.1;  // Of that, for blocks that were not made to act linearly.
constexpr double usual_kernel_variance = 0.3;
constexpr double usual_squared_distance = 0.8;  // From a row to the centre, in length scales.
constexpr double usual_noise = 0.02;
constexpr double least_noise = 1e-6;

/// At most `most` rows, each of which lies farthest from those chosen before. A repeat of a chosen row is never added.
Matrix farthest_points(const Matrix& candidates, int most) {
  const Matrix products = gram(candidates);
  const Vector norms = products.diagonal();
  Indices chosen;
  Vector nearest = Vector::Constant(candidates.rows(), INFINITY);
  for (Eigen::Index next = 0; chosen.size() < most && nearest[next] >= 1e-9; nearest.maxCoeff(&next)) {
    chosen.push_back(next);
    nearest = nearest.array().min(norms.array() + norms[next] - (2 * products.col(next).array()));
  }
  return candidates(chosen, Eigen::placeholders::all);
}

/// For each column x of `inputs`, x' M x.
Vector quadratic_forms(const Matrix& symmetric, const Matrix& inputs, int threads) {
  return product(symmetric, inputs, threads).cwiseProduct(inputs).colwise().sum();
}

}  // namespace

Hyperparameters::Hyperparameters(const FeatureBlocks& blocks, const FeatureMatrix& features, std::uint64_t seed,
                                 double believed_sign)
    : seed_(seed), believed_sign_(believed_sign) {
  Matrix centred = features.cast<double>();
  const Vector means = centred.colwise().mean();
  centred.rowwise() -= means.transpose();
  const Vector variances = centred.colwise().squaredNorm() / features.rows();

  FeatureBlocks ordered = blocks;
  std::ranges::stable_sort(ordered, {}, &FeatureBlock::kind);
  const auto learned_blocks = std::ranges::count(blocks, Kind::learned, &FeatureBlock::kind);
  auto& columns = inputs_.columns;
  std::vector<double> scale;
  std::vector<double> share;
  std::vector<double> linearity;
  for (const FeatureBlock& block : ordered) {
    const double block_variance = variances.segment(block.first, block.size).mean();
    // An indicator is scaled as if it were set in half the rows. Those of a long list of choices are set in few, and
    // would then have next to no prior variance, so theirs is at most 16 times the real one.
    const double binary_variance = block_variance > 0 ? std::min(0.25, 16 * block_variance) : 0.25;
    const std::size_t before = columns.size();
    for (std::int64_t column = block.first; column < block.first + block.size; ++column) {
      const double variance = block.kind == Kind::binary
                                  ? binary_variance
                                  : (block.kind == Kind::numeric ? variances[column] : block_variance);
      if (variance < 1e-11) continue;
      columns.push_back(column);
      scale.push_back(1 / std::sqrt(variance));
    }
    if (columns.size() == before) continue;

    share.resize(columns.size(), 1.0 / (columns.size() - before) / (block.kind == Kind::learned ? learned_blocks : 1));
    if (block.kind <= Kind::numeric) kernel_inputs_ = std::ssize(columns);
    if (block.kind != Kind::learned) block_of_.resize(columns.size(), blocks_++);
    linearity.resize(columns.size(), block.linear ? 1 : std::sqrt(linear_share_of_settings));
  }
  inputs_.centre = means(columns);
  inputs_.linear_scale = as_vector(scale);
  share_ = as_vector(share);
  linearity_ = as_vector(linearity).head(fitted_inputs());
  parameters_ = Vector::Zero(layout().size);
}

Hyperparameters::Layout Hyperparameters::layout() const {
  const Eigen::Index each_kernel = blocks_ + kernel_inputs_;
  const Eigen::Index scalars = 2 * each_kernel;
  return {0, blocks_, each_kernel, each_kernel + blocks_, scalars, scalars + 1, scalars + 2, scalars + 3};
}

Vector Hyperparameters::prior_deviations() const {
  const Layout at = layout();
  Vector deviations = Vector::Ones(at.size);
  deviations.segment(at.linear_blocks, blocks_).setConstant(block_deviation);
  deviations.segment(at.kernel_blocks, blocks_).setConstant(block_deviation);
  deviations[at.kernel_shared] = shared_deviation;
  deviations[at.variance] = deviations[at.noise] = block_deviation;
  return deviations;
}

Hyperparameters::Scales Hyperparameters::scales() const {
  const Layout at = layout();
  const Vector logs = parameters_.cwiseProduct(prior_deviations());
  const auto per_input = [&](Eigen::Index of_blocks, Eigen::Index of_columns, Eigen::Index count, double total) {
    Vector result(count);
    for (Eigen::Index input = 0; input < count; ++input) {
      const double own = input < kernel_inputs_ ? logs[of_columns + input] : 0;
      result[input] = std::sqrt(std::exp(logs[of_blocks + block_of_[input]] + own) * share_[input] * total / blocks_);
    }
    return result;
  };
  return {.linear = per_input(at.linear_blocks, at.linear_columns, fitted_inputs(), usual_linear_variance)
                        .cwiseProduct(linearity_),
          .kernel = per_input(at.kernel_blocks, at.kernel_columns, kernel_inputs_,
                              usual_squared_distance * std::exp(logs[at.kernel_shared])),
          .variance = usual_kernel_variance * std::exp(logs[at.variance]),
          .noise = (usual_noise * std::exp(logs[at.noise])) + least_noise};
}

Matrix Hyperparameters::standardise(const FeatureMatrix& features) const {
  return (inputs_.select(features) * inputs_.linear_scale.asDiagonal()).leftCols(fitted_inputs());
}

Hyperparameters::Likelihood Hyperparameters::likelihood(const Matrix& inputs, const Vector& targets,
                                                        const Vector& excess_noise, int threads) const {
  const Scales now = scales();
  const Matrix linear = inputs * now.linear.asDiagonal();
  const Matrix smooth = inputs.leftCols(kernel_inputs_) * now.kernel.asDiagonal();
  Matrix decays;
  const Matrix kernel = matern_among(smooth, decays, threads);
  Matrix covariance = (gram(linear, threads) + (now.variance * kernel)).array() + 1;
  covariance.diagonal().array() += excess_noise.array() + now.noise;

  const Matrix root = inverse_cholesky_upper(covariance, threads);
  const Matrix precision = gram(root, threads, true);
  const Vector weights = precision * targets;
  Likelihood result{(0.5 * weights.dot(targets)) - root.diagonal().array().log().sum(),
                    Vector::Zero(parameters_.size()), weights};

  const Eigen::ArrayXd left_out_variance = precision.diagonal().array().inverse();
  result.excess_noise = gp::excess_noise(weights.array() * left_out_variance, left_out_variance - excess_noise.array(),
                                         now.noise, believed_sign_);

  // `slope` is the loss's gradient in the covariance. The kernel's gradient in a squared distance is -1.5 decay.
  const Matrix slope = 0.5 * (precision - weights.lazyProduct(weights.transpose()));
  Matrix distance_slope = (3 * now.variance) * slope.cwiseProduct(decays);
  distance_slope.diagonal() -= Vector(distance_slope.colwise().sum());

  const Layout at = layout();
  const auto add = [&](const Vector& of_inputs, Eigen::Index of_blocks, Eigen::Index of_columns) {
    result.gradient.segment(of_columns, kernel_inputs_) = of_inputs.head(kernel_inputs_);
    for (Eigen::Index input = 0; input < of_inputs.size(); ++input)
      result.gradient[of_blocks + block_of_[input]] += of_inputs[input];
  };
  add(quadratic_forms(slope, linear, threads), at.linear_blocks, at.linear_columns);
  add(quadratic_forms(distance_slope, smooth, threads), at.kernel_blocks, at.kernel_columns);
  result.gradient[at.kernel_shared] = result.gradient.segment(at.kernel_blocks, blocks_).sum();
  result.gradient[at.variance] = now.variance * slope.cwiseProduct(kernel).sum();
  result.gradient[at.noise] = (now.noise - least_noise) * slope.trace();
  result.gradient.array() *= prior_deviations().array();
  return result;
}

void Hyperparameters::fit(const FeatureMatrix& features, const WarpFamily& warps, Indices rows, const Runner& runner) {
  struct Subset {
    Indices rows;
    Matrix inputs;
    Vector excess_noise;
  };
  Rng(seed_).shuffle(rows);
  rows.resize(std::min<std::size_t>(rows.size(), most_rows));
  std::vector<Subset> subsets((rows.size() + subset_size - 1) / subset_size);
  for (std::size_t at = 0; at < rows.size(); ++at) subsets[at % subsets.size()].rows.push_back(rows[at]);
  for (Subset& subset : subsets) {
    subset.inputs = standardise(features(subset.rows, Eigen::placeholders::all));
    subset.excess_noise = Vector::Zero(subset.inputs.rows());
  }

  // It also sets the parameters. `all` holds the kernel's, and then the warp's.
  const auto likelihoods_at = [&](const Vector& all) {
    runner.throw_if_cancelled();
    parameters_ = all.head(parameters_.size());
    warp_parameters_ = all.tail(warps.size());
    const Vector targets = warps.targets(warp_parameters_);
    std::vector<Likelihood> found(subsets.size());
    parallel_for(subsets.size(), runner.threads, [&](std::size_t at) {
      found[at] = likelihood(subsets[at].inputs, targets(subsets[at].rows), subsets[at].excess_noise,
                             std::max<int>(1, thread_count(runner.threads) / subsets.size()));
    });
    return found;
  };
  // The negative log posterior. Over twice the count of rows, its curvature is about 1.
  const double scale = 0.5 / rows.size();
  const auto loss = [&](const Vector& all) -> Loss {
    constexpr double most_deviations = 8;  // A line search may try steps so long that the covariance would overflow.
    if (!(all.cwiseAbs().maxCoeff() < most_deviations)) return {INFINITY, all};
    Loss in_targets{0, Vector::Zero(features.rows())};
    Vector gradient = all;  // The prior is standard normal.
    const std::vector<Likelihood> found = likelihoods_at(all);
    for (std::size_t at = 0; at < subsets.size(); ++at) {
      in_targets.value += found[at].loss;
      in_targets.gradient(subsets[at].rows) = found[at].target_gradient;
      gradient.head(parameters_.size()) += found[at].gradient;
    }
    const Loss in_labels = warps.add_log_jacobian(warp_parameters_, in_targets, rows.size());
    gradient.tail(warps.size()) += in_labels.gradient;
    return {scale * (in_labels.value + (all.squaredNorm() / 2)), scale * gradient};
  };

  // The first fit takes the noise to be normal. The second gives each row the noise that the first finds in it.
  constexpr int most_steps = 30;
  constexpr double least_gain = 0.02;  // In nats. A posterior that is 2% higher predicts no better.
  Vector all = minimise(loss, Vector::Zero(parameters_.size() + warps.size()), most_steps, scale * least_gain);
  for (int round = 0; round < 2; ++round) {
    const std::vector<Likelihood> found = likelihoods_at(all);
    for (std::size_t at = 0; at < subsets.size(); ++at) subsets[at].excess_noise = found[at].excess_noise;
  }
  all = minimise(loss, all, most_steps, scale * least_gain);
  parameters_ = all.head(parameters_.size());
  warp_parameters_ = all.tail(warps.size());
}

Basis Hyperparameters::basis(const FeatureMatrix& features, int points, bool learned) const {
  const Scales now = scales();
  const Eigen::Index inputs = learned ? inputs_.inputs() : fitted_inputs();
  Vector prior_scale = share_.head(inputs).cwiseSqrt();
  prior_scale.head(fitted_inputs()) = now.linear;
  Basis result{.columns = {inputs_.columns.begin(), inputs_.columns.begin() + inputs},
               .centre = inputs_.centre.head(inputs),
               .linear_scale = prior_scale.cwiseProduct(inputs_.linear_scale.head(inputs)),
               .kernel_scale = now.kernel.cwiseProduct(inputs_.linear_scale.head(kernel_inputs_)),
               .variance = now.variance};

  Indices candidates = first_indices(features.rows());
  Rng(seed_).shuffle(candidates);
  candidates.resize(std::min<std::size_t>(candidates.size(), 2 * points));
  const FeatureMatrix rows = features(candidates, Eigen::placeholders::all);
  result.set_inducing(farthest_points(result.kernel_inputs(result.select(rows)), points));
  return result;
}

}  // namespace archcast::gp
