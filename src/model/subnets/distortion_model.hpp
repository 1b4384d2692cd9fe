#pragma once

#include "core/runner.hpp"
#include "gp/rate_model.hpp"
#include "graph/edit/structure.hpp"

namespace archcast::model {

/// Predicts a subnet's distortion as a sum over what was changed: each block's size, each block's precision, and the
/// resolution. A cut's term is the variance that refitting leaves unexplained, at a rate that is learned for its block.
/// Neighbouring blocks of one kind have like rates, so few subnets tell of many blocks.
class DistortionModel {
 public:
  struct Observation {
    graph::edit::Plan plan;
    double distortion = 0;
    bool is_probe = false;  ///< Probes have a level of noise of their own.
  };

  /// The structure must outlive it.
  DistortionModel(const graph::edit::Structure& structure, const std::vector<Observation>& observations,
                  const Runner& runner);

  /// What each change adds, in logs, with the uncertainty of that. The mean is minus infinity for no change.
  gp::LogTime of_size(std::size_t block, int size) const;
  gp::LogTime of_precision(std::size_t block, graph::edit::Precision precision) const;
  gp::LogTime of_resolution(int resolution) const;

 private:
  gp::LogTime predict(const std::optional<gp::RateTerm>& term) const;

  const graph::edit::Structure& structure_;
  std::optional<gp::RateModel> rates_;  ///< Nothing if no subnet has been scored.
};

}  // namespace archcast::model
