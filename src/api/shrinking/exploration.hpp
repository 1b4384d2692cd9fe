#pragma once

#include "api/shrinking/bench.hpp"
#include "api/shrinking/goal.hpp"
#include "api/shrinking/proposer.hpp"
#include "api/shrinking/subnet_table.hpp"

namespace archcast::api {

/// The search of `shrink`. Probes show what each block matters. Then, in rounds, the two models propose subnets, and
/// learn from their scores and timings.
class Exploration {
 public:
  /// It takes up the subnets in the `log`. All that it is given must outlive it.
  Exploration(const ShrinkRequest& request, const graph::edit::Structure& structure, const ShrinkGoal& goal,
              const Bench& bench, CostModel& costs, const SubnetTable& table, Path log, Runner runner);

  /// Until the budget is spent, or the models have nothing new to propose.
  void run();

  /// Takes this for the original's latency, and gives the others theirs by their speed-ups. The machine's speed drifts
  /// between rounds, and a speed-up does not.
  void anchor_latencies(double original_ms);

  /// The original comes first.
  const Subnets& subnets() const { return subnets_; }
  model::DistortionModel distortion_model() const;

 private:
  bool is_known(const graph::edit::Plan& plan) const;
  std::size_t left() const { return request_.budget + 1 - std::min<std::size_t>(subnets_.size(), request_.budget + 1); }
  void add_original();
  void add_probes();
  void add_round(const std::vector<graph::edit::Plan>& plans);
  /// Gives each subnet that was not timed the latency that is now predicted.
  void update_predictions();
  enum class Phase : std::uint8_t { along_front, near_goal };
  /// The highest and the lowest latency to aim at. Nothing if the goal is only about other costs.
  std::optional<std::pair<double, double>> latency_targets(Phase phase, const Proposer& best_guess) const;
  std::vector<graph::edit::Plan> propose(std::size_t count, Phase phase);
  Proposer::Limits cost_limits() const;
  void report_best() const;

  const ShrinkRequest& request_;
  const graph::edit::Structure& structure_;
  const ShrinkGoal& goal_;
  const Bench& bench_;
  CostModel& costs_;
  const SubnetTable& table_;
  Path log_;
  Runner runner_;
  SilentObserver silence_{runner_};
  Runner quiet_{.observer = &silence_};
  Subnets subnets_;
  std::vector<double> original_times_;  ///< One for each round.
  Progress progress_;
};

/// Such as "3.1 times as fast, with agreement 97.2 and cosine 0.994".
std::string describe_subnet(const Subnet& subnet, const ShrinkGoal& goal);

}  // namespace archcast::api
