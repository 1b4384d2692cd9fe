#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "data/estimate.hpp"
#include "data/profile.hpp"
#include "model/encoder.hpp"
#include "model/structure_features.hpp"

namespace archcast::model {

class Regressor;

/// All the features that a predictor's regressors share.
struct Features {
  std::shared_ptr<const StructureFeatures> structure;
  std::shared_ptr<const Encoder> encoder;  ///< Null if the predictor has no network.
  /// Whether the predictor's own processes see all structure features, or only the node matrix and the numbers.
  bool derived = true;

  /// The structure features that those processes see.
  gp::FeatureBlocks structure_blocks() const { return derived ? structure->blocks() : structure->raw_blocks(); }
  /// The blocks of Batch::features() that bear on an output.
  gp::FeatureBlocks blocks_of(std::size_t output, TaskEffect effect) const;
};

/// The two ways in which a network can be described.
enum class Input : std::uint8_t { architectures, layers };

/// Rows that are predicted together. Their features are computed when a regressor first asks for them.
class Batch {
 public:
  /// `tasks` has a code for each architecture, or is empty.
  Batch(const Features& features, std::span<const space::Architecture> architectures,
        std::span<const TaskCode* const> tasks, const Runner& runner)
      : features_(features), architectures_(architectures), tasks_(tasks), runner_(runner) {}
  /// Each row is a layer, a block or a whole network.
  Batch(const Features& features, std::span<const data::Measurement> layer_lists, const Runner& runner)
      : features_(features), layer_lists_(layer_lists), runner_(runner) {}

  Input input() const { return layer_lists_.empty() ? Input::architectures : Input::layers; }
  std::span<const space::Architecture> architectures() const { return architectures_; }
  std::span<const data::Measurement> layer_lists() const { return layer_lists_; }
  std::span<const TaskCode* const> tasks() const { return tasks_; }
  const space::Space& space() const { return features_.structure->space(); }
  const Runner& runner() const { return runner_; }
  gp::FeatureBlocks structure_blocks() const { return features_.structure_blocks(); }

  /// One of its architectures alone.
  Batch row(std::size_t at) const {
    return {features_, architectures_.subspan(at, 1), tasks_.empty() ? tasks_ : tasks_.subspan(at, 1), runner_};
  }
  /// The same rows with other architectures, which must outlive the result.
  Batch with(std::span<const space::Architecture> architectures) const {
    return {features_, architectures, tasks_, runner_};
  }

  /// Other lists of layers, which must outlive the result too.
  Batch with(std::span<const data::Measurement> layer_lists) const { return {features_, layer_lists, runner_}; }
  /// The same rows with other tasks, which must outlive the result too.
  Batch with(std::span<const TaskCode* const> tasks) const { return {features_, architectures_, tasks, runner_}; }
  /// Its architectures, with each number set to its entry of `constants` unless that is `unstated`. Empty if that
  /// changes no row.
  std::vector<space::Architecture> held_at(const space::Numbers& constants) const;

  /// The regressor's estimates. They are kept, since several outputs may build on one.
  const data::Estimates& estimates_of(const Regressor& regressor);

  /// All structure features.
  const gp::FeatureMatrix& structure();
  /// The structure features that the predictor's processes see, followed by the encoder's. The encoder is run only if
  /// the first `needed` columns reach into its own.
  const gp::FeatureMatrix& features(std::int64_t needed = std::numeric_limits<std::int64_t>::max());

 private:
  const Features& features_;
  std::span<const space::Architecture> architectures_;
  std::span<const TaskCode* const> tasks_;
  std::span<const data::Measurement> layer_lists_;
  const Runner& runner_;
  std::optional<gp::FeatureMatrix> structure_, joined_;
  std::map<const Regressor*, data::Estimates> estimates_;
};

}  // namespace archcast::model
