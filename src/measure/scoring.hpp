// How close a subnet's outputs stay to its original's. docs/shrinking.md defines the labels.

#pragma once

#include <map>
#include <optional>

#include "core/runner.hpp"
#include "data/estimate.hpp"
#include "engine/onnx_session.hpp"
#include "graph/edit/padding.hpp"
#include "io/samples.hpp"

namespace archcast::measure {

inline constexpr const char* agreement_label = "agreement";
inline constexpr const char* pixel_agreement_label = "pixel_agreement";
inline constexpr const char* cosine_label = "cosine";
inline constexpr const char* distortion_label = "distortion";

/// The most that one vector counts. It is far beyond the distortion of a model that ignores its inputs.
inline constexpr double total_distortion = 20;

using Scores = std::map<std::string, data::Estimate>;

class Scorer {
 public:
  /// Runs the `original`, which is a session of that model, on the samples. Throws a UserError if labels do not fit its
  /// first output.
  Scorer(const graph::edit::Model& model, const engine::OnnxSession& original, std::vector<io::Sample> samples,
         Runner runner);

  /// On the first so many calls, with 90% intervals. Throws a UserError if a call fails, or gives NaN. An output of
  /// another shape than the original's counts as wholly wrong.
  Scores score(const engine::OnnxSession& subnet, std::size_t calls) const;
  std::size_t calls() const { return samples_.size(); }

 private:
  /// Some vectors of one output of one call.
  struct Vectors {
    graph::Shape shape;
    std::vector<std::size_t> rows;
    std::vector<float> values;  ///< [rows, width]
  };
  struct Output {
    std::string name;
    enum class Kind : std::uint8_t { features, logits, probabilities, classes } kind = Kind::features;
    std::vector<Vectors> reference;  ///< For each call.
    /// For a single number that decides between two classes: above this, it is the second.
    std::optional<float> threshold;
    double variance = 0;  ///< The mean squared distance of those vectors from their mean.
  };
  struct Sums;

  void keep_reference(std::size_t call, const graph::Arrays& results, const graph::edit::Padding& padding);

  static double variance_per_vector(const std::vector<Vectors>& reference);
  void check_labels(const io::Sample& sample, const graph::Shape& first_output) const;
  void compare_pixels(std::size_t call, const graph::Array& given, Sums& sums) const;
  Sums compare(std::size_t call, const graph::Arrays& results) const;

  std::vector<io::Sample> samples_;
  Runner runner_;
  /// If the first output is [batch, classes, height, width]: for each call, the original's class of each pixel.
  std::vector<graph::Shape> pixel_classes_;
  std::vector<Output> outputs_;  ///< All but the caches.
};

}  // namespace archcast::measure
