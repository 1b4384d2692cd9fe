#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/files.hpp"
#include "nn/compute.hpp"
#include "nn/score_info.hpp"
#include "search/options.hpp"

namespace at {
class Tensor;
}

namespace archcast {

/// Steers sampling. Given the latest estimate of the clean state [batch, width] and the noise, it returns the gradient
/// there of the log of a weight that the samples' distribution is multiplied by.
using Guide = std::function<at::Tensor(const at::Tensor& estimate, double noise)>;

/// The score matching loss on some architectures.
struct ScoreLoss {
  double model = 0;
  double independent = 0;  ///< Of the best model that takes the nodes to be independent, as a baseline.
};

/// Whether an export is of a score model, and not of a predictor.
bool is_score_model(const Path& file);

/// Runs an exported score model.
class Generator {
 public:
  Generator(const Path& file, const ComputeOptions& compute);
  ~Generator();

  const ScoreInfo& info() const { return info_; }
  const Space& space() const { return *space_; }
  c10::Device device() const;
  bool on_cpu() const;

  /// One batch. Each sample's node matrix is thresholded at 0.5, with no masking or repair, and gives no architecture
  /// if that is not a valid one.
  std::vector<std::optional<Architecture>> sample(int count, const SamplerOptions& options, std::uint64_t seed,
                                                  const Guide& guide = {});

  /// Whether it learned from an architecture with these operations.
  bool has_seen(const Ops& ops) const;
  ScoreLoss loss(std::span<const Architecture> architectures, std::uint64_t seed);

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
  ScoreInfo info_;
  SpacePtr space_;
};

}  // namespace archcast
