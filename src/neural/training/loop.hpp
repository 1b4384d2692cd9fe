#pragma once

#include <string>

#include "model/network_options.hpp"
#include "neural/replay.hpp"
#include "neural/training/checkpoint.hpp"
#include "neural/training/flat_layout.hpp"

namespace archcast::neural {

/// What the loop trains. It draws random numbers from LibTorch's generator.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual torch::nn::Module& model() = 0;
  /// The number of training examples.
  virtual std::int64_t size() const = 0;
  /// The loss on the examples at `indices`. It must not wait for the device. With several ranks, it is this one's
  /// part of a sum.
  virtual Tensor loss(const Tensor& indices) = 0;
  /// NaN if there are no validation examples.
  virtual double validation_loss() = 0;
  /// Whether every step launches the same kernels, so that a GPU can replay them.
  virtual bool repeats_itself() const { return true; }
  /// Whether LibTorch's operators in a step are too small to gain from several CPU threads.
  virtual bool has_small_operators() const { return true; }
  /// Whether examples are read as they are needed. Their indices are then on the CPU. Otherwise all the data stays on
  /// the model's device.
  virtual bool streams() const { return false; }
  /// Tells an objective that streams what the step after this one will take.
  virtual void read_ahead(const Tensor& /*indices*/) {}
};

/// AdamW with clipping and a moving average, over all parameters as one vector.
class Trainer {
 public:
  /// Each of the `ranks` must make the same calls. They start from the first one's checkpoint, and add their gradients.
  Trainer(Objective& objective, const model::LoopOptions& options, const model::TrainingRun& run, Ranks ranks = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  void step();
  /// Trains to the end, from the stage's checkpoint if there is one, and leaves the best averaged weights in the model.
  /// Saves and throws Interrupted when it is cancelled. Throws a UserError if the loss diverges.
  void train(const std::string& stage);

  const Checkpoint& state() const { return state_; }

 private:
  double learning_rate() const;
  Tensor batch_at(int step);
  /// The part of a step that runs on the device. What varies reaches it through `batch_` and `schedule_`.
  void update();
  void check(const Path& checkpoint);
  /// How many checks ago the validation loss was least.
  std::size_t checks_since_best() const;

  Objective& objective_;
  model::LoopOptions options_;
  model::TrainingRun run_;
  Ranks ranks_;
  std::vector<Tensor> parameters_;
  FlatLayout layout_;
  Checkpoint state_;
  Tensor order_;  ///< The order of the examples in `epoch_`.
  std::int64_t epoch_ = -1;
  Tensor batch_;
  Tensor schedule_;  ///< The learning rate, the step, and the newest weights' share in the average.
  Replay update_;
};

}  // namespace archcast::neural
