#include "model/subnets/channels.hpp"

#include <utility>
#include "graph/edit/axes.hpp"

namespace archcast::model {

ChannelVectors::ChannelVectors(const graph::Array& array, int axis, const graph::edit::Padding& padding,
                               const graph::Arrays& call)
    : values_(reinterpret_cast<const float*>(array.bytes.data())) {
  const graph::Shape& shape = array.shape;
  const int own_axis = graph::edit::from_front(axis, shape.size());
  channels_ = shape.at(own_axis);
  stride_ = static_cast<std::int64_t>(graph::count_elements({shape.begin() + own_axis + 1, shape.end()}));
  if (array.bytes.empty()) return;
  rows_ = own_axis + 1 == shape.size() ? padding.real_rows(shape, call)
                                       : first_indices(array.bytes.size() / sizeof(float) / channels_);
}

ChannelVectors::Summary ChannelVectors::summarise() const {
  Summary summary{Eigen::VectorXf::Zero(channels_), Eigen::VectorXf::Constant(channels_, INFINITY),
                  Eigen::VectorXf::Constant(channels_, -INFINITY)};
  // Each piece is [pixels, channels] of one image, or one token's vector. Its columns follow each other in memory.
  for (std::size_t first = 0; first < rows_.size(); first += stride_) {
    const Eigen::Map<const gp::FloatMatrix> piece(at(first).data(), stride_, channels_);
    summary.sums += piece.colwise().sum().transpose();
    summary.lows = summary.lows.cwiseMin(piece.colwise().minCoeff().transpose());
    summary.highs = summary.highs.cwiseMax(piece.colwise().maxCoeff().transpose());
  }
  return summary;
}

void Moments::add(const Eigen::VectorXf& vector) {
  waiting_.col(waiting_count_++) = vector;
  if (waiting_count_ == vectors_at_once) add_waiting();
}

void Moments::add_waiting() {
  if (waiting_count_ == 0) return;
  const Eigen::Index channels = waiting_.rows();
  if (count_ == 0) {
    origin_ = waiting_.leftCols(waiting_count_).rowwise().mean();
    sums_ = gp::Vector::Zero(channels);
    products_ = gp::FloatMatrix::Zero(channels, channels);
  }
  const gp::FloatMatrix centred = waiting_.leftCols(waiting_count_).colwise() - origin_;
  sums_ += centred.rowwise().sum().cast<double>();
  products_ += gp::float_product(centred, centred.transpose(), 1, {.lower_half_only = true});
  count_ += static_cast<double>(std::exchange(waiting_count_, 0));
}

std::pair<gp::Vector, gp::Matrix> Moments::finish() {
  add_waiting();
  const gp::Vector offset = sums_ / count_;
  gp::Matrix covariance = std::exchange(products_, {}).cast<double>() / count_;
  covariance.triangularView<Eigen::StrictlyUpper>() = covariance.transpose();
  covariance.noalias() -= offset * offset.transpose();
  return {origin_.cast<double>() + offset, std::move(covariance)};
}

}  // namespace archcast::model
