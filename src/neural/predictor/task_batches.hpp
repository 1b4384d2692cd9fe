#pragma once

#include <vector>

#include "data/tasks.hpp"
#include "neural/predictor/task_encoder.hpp"

namespace archcast::neural {

/// Tasks and their classes' features, kept on the device.
class TaskBatches {
 public:
  /// Fits the encoder's scaling to the classes of the first `train_tasks` tasks.
  TaskBatches(TaskEncoder encoder, const data::ClassFeatures& features, const std::vector<data::Members>& tasks,
              std::size_t train_tasks, torch::Device device);

  /// The codes of `tasks` [batch], without their identities, from `samples` fresh images of each class.
  /// Each class is encoded once, however many of the tasks have it.
  Tensor sample(const Tensor& tasks, int samples);

  /// [tasks, statistics]
  const Tensor& statistics() const { return statistics_; }
  /// From all images, as the export gives them: [classes, code] and [tasks, code].
  Tensor class_codes();
  Tensor task_codes(const Tensor& class_codes);

 private:
  Tensor images_of(std::size_t index) const;
  Tensor encode_samples(const Tensor& classes, int samples);

  TaskEncoder encoder_;
  std::vector<std::size_t> offsets_;
  std::vector<Tensor> tasks_;
  Tensor images_;   ///< [images, width], of unit length
  Tensor firsts_;   ///< [classes], where each one's images start
  Tensor counts_;   ///< [classes]
  Tensor members_;  ///< [tasks, most classes], padded with each task's first class
  Tensor present_;  ///< The same shape, and 0 for padding. Undefined if all tasks are of one size.
  Tensor statistics_;
};

}  // namespace archcast::neural
