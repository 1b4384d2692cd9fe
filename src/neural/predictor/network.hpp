#pragma once

#include <vector>

#include "model/encoder.hpp"
#include "neural/nodes.hpp"
#include "neural/predictor/structure.hpp"
#include "neural/predictor/task_encoder.hpp"

namespace archcast::neural {

struct NetworkInput {
  GraphBatch graphs;
  Tensor noise;  ///< [batch], the deviation of the noise that the nodes were softened from
  Tensor task;   ///< [batch, ...], the task's code. Its identity may be left off for forward().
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
  NetworkImpl(const model::StructureFeatures& structure, const model::EncoderSettings& settings);

  /// Sets the scaling of inputs from training rows. `task_statistics` has a row for each training task.
  void fit_scaling(const GraphBatch& graphs, const Tensor& task_statistics);

  /// The plain prediction of each output on its warped scale: [batch, outputs].
  Tensor forward(const NetworkInput& input);
  /// The structure features, and then all that the network adds to them, up to forward()'s result. With tasks, the
  /// task's faded statistics follow, and the last hidden layer for the task alone: [batch, columns].
  Tensor features(const NetworkInput& input);
  std::int64_t structure_width() const { return structure_->width(); }
  /// The blocks that bear on an output, counted from the end of the structure features. Unless the task only sets the
  /// `level`, the last is its plain prediction.
  gp::FeatureBlocks blocks_of(std::size_t output, model::TaskEffect effect) const;
  /// Whether any output takes a task, by its images, its task features or both.
  bool takes_tasks() const { return !join_task_.is_empty(); }
  /// The width of a task's code, or 1 if there are no tasks.
  std::int64_t task_width() const;

  TaskEncoder tasks{nullptr};  ///< Null unless tasks have images.

 private:
  struct Layers {
    Tensor structure, hidden, of_task, task_hidden, plain;
  };
  Layers run(const NetworkInput& input);
  Tensor task_layer(const Tensor& joined);
  /// From a task's code, the numbers that are not learned: the statistics of its images, and its task features.
  Tensor statistics_in(const Tensor& task) const;
  /// What the graph encoder is told besides the nodes: the numbers, scaled to about ±1, and the noise.
  Tensor conditions(const Tensor& numbers, const Tensor& noise) const;

  std::vector<bool> takes_task_;
  int hidden_width_;
  // The widths of the parts of a task's code, in their order. The first three are 0 without images.
  std::int64_t learned_width_ = 0, image_statistics_ = 0, identity_width_ = 0, task_features_ = 0;
  bool reads_outline_ = false;        ///< The encoder reads the network's graph, and not the space's node matrix.
  std::int64_t skipped_columns_ = 0;  ///< The first structure features, which the hidden layers do not see.
  std::vector<space::NumberVariable> variables_;
  Structure structure_{nullptr};
  Standardiser scale_structure_{nullptr}, scale_statistics_{nullptr};
  GraphEncoder encoder_{nullptr};
  torch::nn::Linear join_{nullptr}, hidden_{nullptr}, join_task_{nullptr}, task_hidden_{nullptr}, outputs_{nullptr};
  Tensor statistics_range_;  ///< [2, statistics], the least and most in training
  Tensor task_outputs_;      ///< [outputs], 1 for those that take a task
};
TORCH_MODULE(Network);

}  // namespace archcast::neural
