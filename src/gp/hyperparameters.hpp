#pragma once

#include <cstdint>
#include <vector>

#include "core/runner.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/matrix.hpp"
#include "gp/process.hpp"
#include "gp/warp_family.hpp"

namespace archcast::gp {

/// The hyperparameters of a Gaussian process and of its warp, at the mode of their posterior.
///
/// Each column has a variance in the linear kernel and a length scale in the Matérn one. Their logarithms have a normal
/// prior around those of the column's block, so that 50 labels choose among blocks and 5,000 among columns.
class Hyperparameters {
 public:
  /// `features` set the columns' scaling. Blocks of the kind `learned` are left out of the fit.
  /// `believed_sign` is as excess_noise() takes it.
  Hyperparameters(const FeatureBlocks& blocks, const FeatureMatrix& features, std::uint64_t seed,
                  double believed_sign = 0);

  /// It learns from at most so many rows, so its cost does not grow beyond them.
  static constexpr Eigen::Index most_rows = 1536;

  /// Learns from these `rows` of the features and of the labels that the warps were made for.
  void fit(const FeatureMatrix& features, const WarpFamily& warps, Indices rows, const Runner& runner);
  const Vector& warp_parameters() const { return warp_parameters_; }

  /// A basis whose inducing points are at most `points` rows of `features` that lie far from each other. With
  /// `learned`, its last inputs are those of the learned blocks, whose prior variances add up to 1.
  Basis basis(const FeatureMatrix& features, int points, bool learned) const;

  double believed_sign() const { return believed_sign_; }
  double noise() const { return scales().noise; }
  /// The number of inputs that are not from learned blocks. They come first in a basis.
  Eigen::Index fitted_inputs() const { return std::ssize(block_of_); }

  struct Likelihood {
    double loss = 0;         ///< The negative log marginal likelihood, up to a constant.
    Vector gradient;         ///< Its gradient in parameters().
    Vector target_gradient;  ///< Its gradient in the targets.
    Vector excess_noise;     ///< What gp::excess_noise() finds in each sample.
  };
  /// `inputs` are as standardise() gives them. Each sample has the common noise plus its `excess_noise`.
  Likelihood likelihood(const Matrix& inputs, const Vector& targets, const Vector& excess_noise, int threads) const;
  /// [rows, fitted_inputs()]
  Matrix standardise(const FeatureMatrix& features) const;
  /// The kernel's hyperparameters, each in deviations of its prior.
  Vector& parameters() { return parameters_; }

 private:
  /// Where each kind of hyperparameter starts in `parameters_`.
  struct Layout {
    Eigen::Index linear_blocks, linear_columns, kernel_blocks, kernel_columns, kernel_shared, variance, noise, size;
  };
  struct Scales {
    Vector linear, kernel;
    double variance, noise;
  };

  Layout layout() const;
  Scales scales() const;
  /// The prior deviation of each hyperparameter's logarithm.
  Vector prior_deviations() const;

  std::uint64_t seed_;
  double believed_sign_;
  Basis inputs_;                        ///< The columns and their centres. Its linear scale standardises them.
  std::vector<Eigen::Index> block_of_;  ///< For each fitted input.
  Vector share_;                        ///< For each input, one over the size of its block.
  Vector linearity_;                    ///< For each fitted input, a factor on its linear weight's prior deviation.
  Eigen::Index kernel_inputs_ = 0;      ///< The inputs with a relevance of their own, which the Matérn kernel takes.
  Eigen::Index blocks_ = 0;
  Vector parameters_;
  Vector warp_parameters_;
};

}  // namespace archcast::gp
