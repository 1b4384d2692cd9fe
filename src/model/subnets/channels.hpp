#pragma once

#include "gp/matrix.hpp"
#include "graph/edit/padding.hpp"

namespace archcast::model {

/// A float32 tensor as vectors of channels: one for each token, or each pixel. Padding is left out.
class ChannelVectors {
 public:
  /// The array must outlive it.
  ChannelVectors(const graph::Array& array, int axis, const graph::edit::Padding& padding, const graph::Arrays& call);

  std::int64_t channels() const { return channels_; }
  std::size_t count() const { return rows_.size(); }
  Eigen::Map<const Eigen::VectorXf, 0, Eigen::InnerStride<>> at(std::size_t vector) const {
    const auto row = static_cast<std::int64_t>(rows_[vector]);
    return {values_ + (row / stride_ * stride_ * channels_) + (row % stride_), channels_, Eigen::InnerStride(stride_)};
  }

  /// For each channel.
  struct Summary {
    Eigen::VectorXf sums, lows, highs;
  };
  Summary summarise() const;

 private:
  const float* values_;
  std::int64_t channels_;
  std::int64_t stride_;  ///< From one channel to the next.
  Indices rows_;
};

/// The mean and the covariance of many vectors.
class Moments {
 public:
  explicit Moments(std::int64_t channels) : waiting_(channels, vectors_at_once) {}

  void add(const Eigen::VectorXf& vector);
  double count() const { return count_ + static_cast<double>(waiting_count_); }
  /// Its mean, and its covariance. This frees its memory.
  std::pair<gp::Vector, gp::Matrix> finish();

 private:
  static constexpr Eigen::Index vectors_at_once = 512;
  void add_waiting();

  gp::FloatMatrix waiting_;
  Eigen::Index waiting_count_ = 0;
  /// The mean of the first vectors. Sums are of the distances from it, which keeps them exact enough in floats.
  Eigen::VectorXf origin_;
  gp::Vector sums_;
  gp::FloatMatrix products_;  ///< Only its lower half counts.
  double count_ = 0;
};

}  // namespace archcast::model
