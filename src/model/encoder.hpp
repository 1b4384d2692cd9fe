#pragma once

#include <span>
#include <vector>

#include "core/runner.hpp"
#include "data/tasks.hpp"
#include "gp/feature_blocks.hpp"
#include "gp/matrix.hpp"
#include "io/safetensors.hpp"
#include "model/network_options.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// What the network makes of a task's classes, if it has images, and then its task features. An empty code stands for
/// no task.
using TaskCode = std::vector<float>;

/// What it takes to build the network again around its tensors.
struct EncoderSettings {
  PredictorOptions model;
  std::vector<bool> takes_task;  ///< For each of the predictor's first outputs, which it was trained on.
  int feature_width = 0;         ///< The width of image features. 0 if no task has images.
  double noise = 0;              ///< The most noise on the nodes that it was trained with.
  int task_features = 0;         ///< How many numbers describe a task to it.

  /// The entry of a task's code that holds the logarithm of its number of classes. It follows the learned ones.
  int class_count_entry() const { return model.task.width; }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(EncoderSettings, model, takes_task, feature_width, noise, task_features)

/// What a task may do to a label.
enum class TaskEffect : std::uint8_t {
  level,  ///< It shifts all architectures alike. Only its statistics, within their trained range, may also bear on the
          ///< order.
  interaction  ///< Any task may have an order of its own.
};

/// A trained network that adds learned features of architectures and tasks. `neural` implements it.
class Encoder {
 public:
  virtual ~Encoder() = default;

  virtual const EncoderSettings& settings() const = 0;
  virtual io::TensorMap tensors() const = 0;

  /// The code of a task whose classes the network was trained with.
  virtual TaskCode encode_task(const data::Members& members, const Runner& runner) const = 0;
  /// The code of the task that is made of all these classes.
  virtual TaskCode encode_task(const data::ClassFeatures& features, const Runner& runner) const = 0;

  /// `tasks` has a code for each architecture, or is empty.
  virtual gp::FeatureMatrix features(std::span<const space::Architecture> architectures,
                                     std::span<const TaskCode* const> tasks, const Runner& runner) const = 0;
  /// The blocks of those features that bear on an output. The last is the network's own prediction of it, unless the
  /// task only sets the level.
  virtual gp::FeatureBlocks blocks_of(std::size_t output, TaskEffect effect) const = 0;
};

}  // namespace archcast::model
