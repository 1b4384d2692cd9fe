#pragma once

#include <vector>

#include "nn/structure.hpp"
#include "nn/task_encoder.hpp"

namespace archcast {

struct NetworkInput {
  Tensor nodes;       ///< [batch, nodes, operations], one-hot or soft
  Tensor adjacency;   ///< [batch or 1, nodes, nodes]
  Tensor resolution;  ///< [batch]
  Tensor noise;       ///< [batch], the deviation of the noise that the nodes were softened from
  Tensor task;        ///< [batch, ...], the task's code. Its identity may be left off for forward().
};

/// Shifts and scales columns as the training rows require. A column that never varied there becomes 0.
class StandardiserImpl : public torch::nn::Module {
 public:
  explicit StandardiserImpl(std::int64_t width);
  /// A column is scaled as if its deviation were at least `least`, which keeps a rare flag from being blown up.
  void fit(const Tensor& rows, double least = 1e-5);
  Tensor forward(const Tensor& x) const;

 private:
  Tensor centre_;
  Tensor scale_;
};
TORCH_MODULE(Standardiser);

/// The part of a predictor that gradient descent trains: the graph encoder joined to the structure features, and for
/// outputs that depend on a task, to its code. Each output (a label on one hardware, say) has an embedding that reads
/// it from the last hidden layer.
class NetworkImpl : public torch::nn::Module {
 public:
  /// `takes_task` has an entry for each output. `feature_width` is that of image features, if any output takes a task.
  NetworkImpl(const Space& space, const PredictorOptions& options, std::vector<bool> takes_task, int feature_width);

  /// Sets the scaling of inputs from training rows. `task_statistics` has a row for each training task.
  void fit_scaling(const Tensor& nodes, const Tensor& resolution, const Tensor& task_statistics);

  /// The plain prediction of each output on its warped scale: [batch, outputs].
  Tensor forward(const NetworkInput& input);
  /// All that heads can use, with forward()'s result in the last columns: [batch, columns].
  Tensor features(const NetworkInput& input);

  /// The blocks of features() that bear on an output. The last is its plain prediction.
  FeatureBlocks blocks_of(std::size_t output) const;
  /// Of a task's code, or 1 if there are no tasks.
  std::int64_t task_width() const;

  TaskEncoder tasks{nullptr};

 private:
  struct Layers {
    Tensor structure, hidden, task_hidden, plain;
  };
  Layers run(const NetworkInput& input);

  std::vector<bool> takes_task_;
  int hidden_width_;
  double usual_resolution_;
  Structure structure_{nullptr};
  Standardiser scale_structure_{nullptr}, scale_statistics_{nullptr};
  GraphEncoder encoder_{nullptr};
  torch::nn::Linear join_{nullptr}, hidden_{nullptr}, join_task_{nullptr}, task_hidden_{nullptr}, outputs_{nullptr};
  Tensor statistics_range_;  ///< [2, statistics], the least and most in training
  Tensor task_outputs_;      ///< [outputs], 1 for those that take a task
};
TORCH_MODULE(Network);

}  // namespace archcast
