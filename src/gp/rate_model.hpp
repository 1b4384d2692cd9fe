// A time as a sum of amounts of work, each at a rate whose logarithm is linear in some features:
//
//   time = Σ_terms amount × exp(Σ_features value × weight[key])
//
// The weights are a Gaussian process over the features, and log time is what is observed. The posterior is Laplace's
// approximation: the most probable weights, with the covariance of the model that is linear around them.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include <map>
#include "gp/matrix.hpp"
#include "io/safetensors.hpp"

namespace archcast::gp {

/// Names one weight. Its bits from 32 up give its group, and the weights of a group share their prior deviation.
using RateKey = std::int64_t;
constexpr std::size_t group_of(RateKey key) { return static_cast<std::uint64_t>(key) >> 32U; }

/// The weight that every term has, and that sets the overall speed.
inline constexpr RateKey level_key = 0;

struct RateFeature {
  RateKey key;
  double value;
};

struct RateTerm {
  double log_amount = 0;
  std::vector<RateFeature> features;
};

struct LogTime {
  double mean = 0;
  double deviation = 0;  ///< That of a new measurement.
};

class RateModel {
 public:
  /// `directions` is [keys, rank]. In units of the prior's deviations, the posterior's covariance is I - D D'.
  RateModel(std::vector<RateKey> keys, Vector weights, FloatMatrix directions, std::vector<double> group_deviations,
            double noise);

  /// The time of one term. A weight that the model does not have is 0.
  double time_of(const RateTerm& term) const;
  LogTime predict(const std::vector<RateTerm>& terms) const;

  /// The same with only the `count` directions in which the posterior is narrowest. Its intervals can only be wider.
  RateModel with_directions(Eigen::Index count) const;

  /// The same with further weights, which are as uncertain as their prior says, and with these prior deviations.
  RateModel with_weights(std::map<RateKey, double> further, std::vector<double> group_deviations) const;

  const std::vector<RateKey>& keys() const { return keys_; }
  const Vector& weights() const { return weights_; }
  const std::vector<double>& group_deviations() const { return group_deviations_; }
  double noise() const { return noise_; }
  RateModel with_noise(double noise) const { return {keys_, weights_, directions_, group_deviations_, noise}; }

  /// docs/formats.md names these tensors.
  io::TensorMap save() const;
  /// Throws a UserError if a tensor is missing or has the wrong size.
  static RateModel load(const io::TensorMap& tensors, std::size_t groups);

 private:
  std::vector<RateKey> keys_;  ///< In rising order.
  Vector weights_;
  FloatMatrix directions_;
  std::vector<double> group_deviations_;
  double noise_;
  std::unordered_map<RateKey, Eigen::Index> positions_;
};

}  // namespace archcast::gp
