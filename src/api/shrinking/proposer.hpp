#pragma once

#include "api/shrinking/cost_model.hpp"
#include "core/random.hpp"
#include "model/subnets/distortion_model.hpp"

namespace archcast::api {

/// Finds the subnet with the least predicted distortion within limits on its costs.
class Proposer {
 public:
  using Limits = std::map<std::string, double>;

  /// Its losses are a draw from the model's posterior, with the deviations times `posterior_scale`. At 0 they are its
  /// best guess.
  Proposer(const graph::edit::Structure& structure, const CostModel& costs, const model::DistortionModel& distortion,
           double posterior_scale, Rng& rng);

  /// With its predicted costs. If none is within the limits, it is the nearest.
  Subnet best_within(const Limits& limits) const;
  /// About the least latency at which the predicted distortion stays within this.
  double least_latency_within(double distortion) const;

 private:
  struct Option {
    int size;
    graph::edit::Precision precision;
    double loss;
    double share_of_bytes = 0;  ///< Its weights, as a share of the original's.
  };
  struct Solution {
    graph::edit::Plan plan;
    double loss = 0;
    Limits sums;
  };

  /// All the original's weights count as so much distortion: `size_penalty`.
  Solution solve_at(int resolution, const Limits& budgets, double size_penalty) const;
  Solution solve(const Limits& budgets, double size_penalty = 0) const;

  const CostModel& costs_;
  std::vector<std::vector<Option>> options_;  ///< For each block.
  std::map<int, double> resolution_losses_;
};

}  // namespace archcast::api
