#pragma once

#include <array>
#include <functional>
#include <memory>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/tasks.hpp"
#include "graph/weights.hpp"
#include "space/space.hpp"

namespace archcast::neural {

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

/// Gives the logits [images, classes] of normalised images of the shape [images, 3, height, width].
using Classifier = std::function<std::vector<float>(const std::vector<float>& images, const graph::Shape& shape)>;

/// Scores a supernet's subnets on sets of its classes, as MetaD2A did (Lee et al., 2021).
class SubnetScorer {
 public:
  virtual ~SubnetScorer() = default;

  virtual const space::Space& space() const = 0;
  virtual const Strings& classes() const = 0;
  /// The resolutions that the supernet was trained at. Empty if its file does not say.
  virtual const std::vector<int>& resolutions() const = 0;

  /// Reads the images that the tasks need, for resolutions up to `side`. Throws a UserError that names missing classes.
  virtual void load(const std::vector<data::Members>& tasks, int side) = 0;
  /// Names the weights, the calibration and the list of held-out images.
  virtual std::string fingerprint() const = 0;
  /// Calibrates the subnet, runs the held-out images once, and scores each of the loaded tasks. For one of OFA's
  /// own checkpoints, the images are read again whenever the resolution changes.
  virtual std::vector<TaskScore> score(const space::Architecture& architecture) = 0;

  /// Calibrates the subnet as score() does, and gives each layer's weights with its batch norm folded in.
  virtual std::vector<graph::WeightValues> calibrated_weights(const space::Architecture& architecture) = 0;
  /// The accuracy of any classifier on the first loaded task, given the images as score() prepares them.
  virtual double accuracy_of(const Classifier& classifier, int resolution) = 0;
  /// How those images are prepared, as the metadata of a file: `preprocessing`, `mean` and `std`.
  virtual std::map<std::string, std::string> describe_images(int resolution) const = 0;
};

/// Backend::open_supernet().
std::unique_ptr<SubnetScorer> make_subnet_scorer(const ScoringOptions& options, const space::SpaceSpec& space,
                                                 const Runner& runner);

}  // namespace archcast::neural
