// How close a subnet's outputs stay to its original's. docs/shrinking.md defines the labels.

#pragma once

#include <map>

#include "core/runner.hpp"
#include "data/estimate.hpp"
#include "engine/onnx_session.hpp"
#include "graph/edit/padding.hpp"
#include "io/samples.hpp"

namespace archcast::measure {

inline constexpr const char* agreement_label = "agreement";
inline constexpr const char* cosine_label = "cosine";
inline constexpr const char* distortion_label = "distortion";

using Scores = std::map<std::string, data::Estimate>;

class Scorer {
 public:
  /// Runs the `original`, which is a session of that model, on the samples. Throws a UserError if labels do not fit its
  /// first output.
  Scorer(const graph::edit::Model& model, const engine::OnnxSession& original, std::vector<io::Sample> samples,
         Runner runner);

  /// On the first so many calls, with 90% intervals. A call that fails, or gives NaN, counts as wholly wrong.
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
    double variance = 0;             ///< The mean squared distance of those vectors from their mean.
  };
  struct Sums;

  void keep_reference(std::size_t call, const graph::Arrays& results, const graph::edit::Padding& padding);

  Sums compare(std::size_t call, const graph::Arrays& results) const;

  std::vector<io::Sample> samples_;
  Runner runner_;
  std::vector<Output> outputs_;  ///< All but the caches.
};

}  // namespace archcast::measure
