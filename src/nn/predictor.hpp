#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/files.hpp"
#include "nn/compute.hpp"
#include "nn/predictor_info.hpp"

namespace at {
class Tensor;
}

namespace archcast {

/// A prediction and its 90% interval. NaN if there is none.
struct Estimate {
  double value = std::numeric_limits<double>::quiet_NaN();
  double low = value;
  double high = value;
  bool outside = false;   ///< It rests on a layer outside the kinds and sizes that were measured.
  bool measured = false;  ///< It is of a layer that was itself measured.
  double sum = 0;         ///< For a list of layers, their plain sum.
};

/// Runs an exported predictor. Every figure that archcast reports comes through here.
class Predictor {
 public:
  /// A task that has been encoded.
  using TaskId = int;
  static constexpr TaskId no_task = -1;

  Predictor(const Path& file, const ComputeOptions& compute);
  ~Predictor();

  const PredictorInfo& info() const { return info_; }
  const Space& space() const { return *space_; }

  /// A task made of classes in info().catalog.
  TaskId encode_task(const Members& members);
  /// One made of all these classes, whose extractor the caller has checked.
  TaskId encode_task(const ClassFeatures& features);

  /// [head][row]. Every architecture needs its resolution. `tasks` has one for each row, or is empty.
  std::vector<std::vector<Estimate>> predict(std::span<const Architecture> architectures, std::span<const TaskId> tasks,
                                             const std::vector<int>& heads);

  /// For guidance: a differentiable value [batch] that rises with a head's label, from soft nodes and resolutions. It
  /// is the noise-aware plain head's if that was trained with noise.
  at::Tensor soft_value(const at::Tensor& nodes, const at::Tensor& sides, double noise, TaskId task, int head);

  /// By an output of the layer model: each layer alone, and all as one network.
  std::vector<Estimate> predict_layers(std::span<const Layer> layers, int output);
  Estimate predict_network(std::span<const Layer> layers, int output);

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
  PredictorInfo info_;
  SpacePtr space_;
};

}  // namespace archcast
