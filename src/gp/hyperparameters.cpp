#include "gp/hyperparameters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace archcast::gp {
namespace {

using Kind = FeatureBlock::Kind;

constexpr Eigen::Index subset_size = 768;
// The prior deviations of log hyperparameters. That of a column around its block is 1.
constexpr double block_deviation = 2;
constexpr double noise_deviation = 3;
// The prior medians, for targets of variance 1.
constexpr double usual_variance = 0.3;
constexpr double usual_noise = 0.02;
constexpr double least_noise = 1e-6;

Indices shuffled_rows(Eigen::Index count, std::uint64_t seed) {
  Indices rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  Rng(seed).shuffle(rows);
  return rows;
}

/// At most `most` rows, each of which lies farthest from those chosen before. A repeat of a chosen row is never added.
Matrix farthest_points(const Matrix& candidates, int most) {
  const Matrix products = row_products(candidates);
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

/// Adam, with short memories since a fit takes only tens of steps.
class Adam {
 public:
  explicit Adam(Eigen::Index size) : mean_(Vector::Zero(size)), square_(Vector::Zero(size)) {}

  /// The direction of the next step, whose elements are about 1 in size.
  Vector direction(const Vector& gradient) {
    constexpr double mean_decay = 0.8;
    constexpr double square_decay = 0.95;
    ++steps_;
    mean_ = (mean_decay * mean_) + ((1 - mean_decay) * gradient);
    square_ = (square_decay * square_) + ((1 - square_decay) * gradient.cwiseAbs2());
    const double correction = std::sqrt(1 - std::pow(square_decay, steps_)) / (1 - std::pow(mean_decay, steps_));
    return correction * mean_.array() / (square_.array().sqrt() + 1e-8);
  }

 private:
  Vector mean_, square_;
  int steps_ = 0;
};

}  // namespace

Hyperparameters::Hyperparameters(const FeatureBlocks& blocks, const FeatureMatrix& features, std::uint64_t seed)
    : seed_(seed) {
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
  for (const FeatureBlock& block : ordered) {
    const double block_variance = variances.segment(block.first, block.size).mean();
    const std::size_t before = columns.size();
    for (std::int64_t column = block.first; column < block.first + block.size; ++column) {
      const double variance =
          block.kind == Kind::binary ? 0.25 : (block.kind == Kind::numeric ? variances[column] : block_variance);
      if (variance < 1e-11) continue;
      columns.push_back(column);
      scale.push_back(1 / std::sqrt(variance));
    }
    if (columns.size() == before) continue;

    share.resize(columns.size(), 1.0 / (columns.size() - before) / (block.kind == Kind::learned ? learned_blocks : 1));
    if (block.kind <= Kind::numeric) kernel_inputs_ = std::ssize(columns);
    if (block.kind != Kind::learned) block_of_.resize(columns.size(), blocks_++);
  }
  inputs_.centre = means(columns);
  inputs_.linear_scale = as_vector(scale);
  share_ = as_vector(share);
  parameters_ = Vector::Zero(layout().size);
}

Hyperparameters::Layout Hyperparameters::layout() const {
  const Eigen::Index each_kernel = blocks_ + kernel_inputs_;
  return {
      0, blocks_, each_kernel, each_kernel + blocks_, 2 * each_kernel, (2 * each_kernel) + 1, (2 * each_kernel) + 2};
}

Vector Hyperparameters::prior_deviations() const {
  const Layout at = layout();
  Vector deviations = Vector::Ones(at.size);
  deviations.segment(at.linear_blocks, blocks_).setConstant(block_deviation);
  deviations.segment(at.kernel_blocks, blocks_).setConstant(block_deviation);
  deviations[at.variance] = block_deviation;
  deviations[at.noise] = noise_deviation;
  return deviations;
}

Hyperparameters::Scales Hyperparameters::scales() const {
  const Layout at = layout();
  const Vector logs = parameters_.cwiseProduct(prior_deviations());
  const auto per_input = [&](Eigen::Index of_blocks, Eigen::Index of_columns, Eigen::Index count) {
    Vector result(count);
    for (Eigen::Index input = 0; input < count; ++input) {
      const double own = input < kernel_inputs_ ? logs[of_columns + input] : 0;
      result[input] =
          std::sqrt(std::exp(logs[of_blocks + block_of_[input]] + own) * share_[input] * usual_variance / blocks_);
    }
    return result;
  };
  return {per_input(at.linear_blocks, at.linear_columns, fitted_inputs()),
          per_input(at.kernel_blocks, at.kernel_columns, kernel_inputs_), usual_variance * std::exp(logs[at.variance]),
          (usual_noise * std::exp(logs[at.noise])) + least_noise};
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
  Matrix covariance = (row_products(linear, threads) + (now.variance * kernel)).array() + 1;
  covariance.diagonal().array() += excess_noise.array() + now.noise;

  const Matrix root = inverse_root(covariance, threads);
  const Matrix precision = row_products(root, threads, true);
  const Vector weights = precision * targets;
  Likelihood result{(0.5 * weights.dot(targets)) - root.diagonal().array().log().sum(),
                    Vector::Zero(parameters_.size())};

  // A sample over four deviations from its leave-one-out prediction gets the noise that brings it back to four.
  const Eigen::ArrayXd left_out_variance = precision.diagonal().array().inverse();
  result.excess_noise =
      (((weights.array() * left_out_variance).square() / 16) - (left_out_variance - excess_noise.array())).max(0);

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
  result.gradient[at.variance] = now.variance * slope.cwiseProduct(kernel).sum();
  result.gradient[at.noise] = (now.noise - least_noise) * slope.trace();
  result.gradient.array() *= prior_deviations().array();
  return result;
}

void Hyperparameters::optimise(const Samples& samples, int steps, double rate, const Runner& runner) {
  struct Subset {
    Matrix inputs;
    Vector targets, excess_noise;
  };
  const Eigen::Index count = (samples.size() + subset_size - 1) / subset_size;
  const Indices order = shuffled_rows(samples.size(), seed_);
  std::vector<Subset> subsets;
  for (Eigen::Index subset = 0; subset < count; ++subset) {
    Indices rows;
    for (Eigen::Index at = subset; at < samples.size(); at += count) rows.push_back(order[at]);
    subsets.push_back({standardise(samples.features(rows, Eigen::placeholders::all)), samples.targets(rows),
                       Vector::Zero(std::ssize(rows))});
  }

  // The steps before 0 only find outliers. Their gradients would stay in Adam's averages for the whole fit.
  Adam adam(parameters_.size());
  for (auto step = -2 * std::min<Eigen::Index>(count, 4); step < steps; ++step) {
    runner.throw_if_cancelled();
    Subset& subset = subsets[(step + (8 * count)) % count];
    const Likelihood found = likelihood(subset.inputs, subset.targets, subset.excess_noise, runner.threads);
    subset.excess_noise = found.excess_noise;
    if (step < 0) continue;

    // A subset stands for up to three. The prior is standard normal, so its gradient is the parameters themselves.
    const Vector gradient = (found.gradient * static_cast<double>(std::min<Eigen::Index>(count, 3))) + parameters_;
    // Steps are of one size in the log hyperparameters, whatever their priors, and shrink to 0 in the second half.
    const double size = rate * std::min(1.0, 2 - (2.0 * step / steps));
    parameters_ -= size * adam.direction(gradient).cwiseQuotient(prior_deviations());
  }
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

  Indices candidates = shuffled_rows(features.rows(), seed_);
  candidates.resize(std::min<std::size_t>(candidates.size(), 2 * points));
  const FeatureMatrix rows = features(candidates, Eigen::placeholders::all);
  result.set_inducing(farthest_points(result.kernel_inputs(result.select(rows)), points));
  return result;
}

}  // namespace archcast::gp
