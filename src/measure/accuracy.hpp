#pragma once

#include <array>
#include <memory>

#include "core/files.hpp"
#include "data/tasks.hpp"
#include "nn/compute.hpp"
#include "space/space.hpp"

namespace archcast {

struct ScoringOptions {
  Path supernet;
  Path images;             ///< Held-out class folders, or a folder that holds `train` and `test` or `val`.
  Path train_images;       ///< Class folders to calibrate on, if `images` has none.
  int calibration = 1000;  ///< Images that set a subnet's batch norms.
};

/// Top-1 accuracy in percent, among the task's classes alone.
struct TaskScore {
  double accuracy = 0;
  std::array<double, 2> halves{};  ///< On every other image. They differ by the noise of the test set.
};

/// Scores a supernet's subnets on sets of its classes, as MetaD2A did (Lee et al., 2021).
class SubnetScorer {
 public:
  /// Reads the supernet and lists the images. `space` is for a checkpoint that names none.
  SubnetScorer(const ScoringOptions& options, const SpaceSpec& space, const ComputeOptions& compute);
  ~SubnetScorer();

  const Space& space() const;
  const Strings& classes() const;
  /// Those that the supernet was trained at. Empty if its file does not say.
  const std::vector<int>& resolutions() const;

  /// Reads the images that the tasks need, for resolutions up to `side`. Throws a UserError that names missing classes.
  void load(const std::vector<Members>& tasks, int side);
  /// Names the weights, the calibration and the list of held-out images.
  std::string fingerprint() const;
  /// Calibrates the subnet, runs the held-out images once, and scores each of the loaded tasks.
  std::vector<TaskScore> score(const Architecture& architecture);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Writes subnets as TorchScript with a supernet's weights, and the batch-norm statistics that its file holds.
std::function<void(const Architecture&, const Path&)> subnet_writer(const Path& supernet, const Space& space);

}  // namespace archcast
