#pragma once

#include "neural/transformer.hpp"

namespace archcast::neural {

/// Encodes a task from image features, within each class and then across classes.
///
/// A class's code is what was learned of it, followed by the mean of its unit features. A task's code is what was
/// learned of it, its statistics, and its identity: the mean of its classes after whitening, which makes classes
/// nearly orthogonal, so that a linear model can tell which are present and still generalise to similar ones.
class TaskEncoderImpl : public torch::nn::Module {
 public:
  static constexpr std::int64_t statistics = 7;

  TaskEncoderImpl(const model::TransformerOptions& options, std::int64_t feature_width);

  /// Sets the centring and whitening from the class_means() of the training classes.
  void fit_scaling(const Tensor& means);

  /// features [classes, samples, feature width] -> [classes, width + feature width]. Rows of zeros are padding.
  Tensor encode_classes(const Tensor& features);
  /// codes [classes, width + feature width] -> [1, width + statistics + feature width]
  Tensor encode_task(const Tensor& codes);

  /// The steps of those two, for batches in which tasks share classes.
  static Tensor class_means(const Tensor& features);
  static Tensor unit(const Tensor& x);
  /// If `rows` is defined, only those rows of `unit_features` [images, feature width] are projected.
  Tensor project(const Tensor& unit_features, const Tensor& rows = {});
  Tensor summarise(const Tensor& means) const;
  SetEncoder within{nullptr};
  SetEncoder across{nullptr};

  std::int64_t width() const { return project_->options.out_features(); }
  std::int64_t feature_width() const { return project_->options.in_features(); }

 private:
  Tensor centre_;
  Tensor whiten_;
  torch::nn::Linear project_{nullptr};
};
TORCH_MODULE(TaskEncoder);

}  // namespace archcast::neural
