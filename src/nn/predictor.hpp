#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/files.hpp"
#include "nn/compute.hpp"
#include "nn/predictor_info.hpp"

namespace archcast {

/// A prediction and its 90% interval. NaN if there is none.
struct Estimate {
  double value = std::numeric_limits<double>::quiet_NaN();
  double low = value;
  double high = value;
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

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
  PredictorInfo info_;
  SpacePtr space_;
};

}  // namespace archcast
