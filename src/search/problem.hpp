#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/pareto.hpp"
#include "model/predictor.hpp"
#include "search/aim.hpp"
#include "space/subspace.hpp"

namespace archcast::search {

/// Something that is known of every architecture: a predicted label in one context, or a cost of its graph.
struct Quantity {
  std::string name;

  std::shared_ptr<const model::Predictor> predictor;  ///< The one whose features the regressor needs.
  model::Output output;
  model::TaskCode task;  ///< Empty unless the regressor serves any task.
  bool exact = false;    ///< It is a cost, and has no interval.

  data::Estimates predict(std::span<const space::Architecture> architectures, const Runner& runner) const;
};

/// Whether it is one of model::exact_cost_names, in a space whose architectures have graphs.
bool is_exact_cost(const space::Space& space, const std::string& key);
/// One of those. Only the predictor's space is used.
Quantity exact_cost(const std::string& name, std::shared_ptr<const model::Predictor> predictor);
/// What a quantity is called, however the user has spelled it.
std::string quantity_key(const space::Space& space, const std::string& name);

struct Goal {
  std::size_t quantity = 0;
  data::Direction direction = data::Direction::maximize;

  double sign() const { return data::sign_of(direction); }
};

/// `values` has an estimate for each quantity.
Gains gains_of(const std::vector<Goal>& goals, const data::Estimates& values);

struct Limit {
  std::size_t quantity = 0;
  double bound = 0;
  bool upper = true;
  bool cautious = false;  ///< It holds for the 90% interval's end, and not only for the prediction.

  double value(const data::Estimate& estimate) const {
    return !cautious ? estimate.value : (upper ? estimate.high : estimate.low);
  }
  /// How far the value lies on the wrong side. Not above 0 if the limit holds.
  double excess(const data::Estimate& estimate) const { return (value(estimate) - bound) * (upper ? 1 : -1); }
  /// Toward the side on which it holds.
  Goal as_goal() const { return {quantity, upper ? data::Direction::minimize : data::Direction::maximize}; }
  /// Such as "latency_ms ≤ 20".
  std::string describe(const std::string& name) const {
    return fmt::format("{} {} {}", name, upper ? "≤" : "≥",
                       bound >= 1e6 ? fmt::format("{}M", bound / 1e6) : fmt::format("{}", bound));
  }
};

struct Problem {
  space::SpacePtr space;
  space::Grids grids;  ///< The values that its numeric variables may take.
  std::vector<Quantity> quantities;
  std::vector<Goal> goals;  ///< With several, the result is their Pareto front.
  std::vector<Limit> limits;
  space::Subspace subspace;  ///< The choices that it may make.
  /// Whether a result must lie inside what the predictors of its goals and limits have seen.
  bool stays_inside = false;

  bool admits(const space::Choices& choices) const { return space->valid(choices) && subspace.contains(choices); }
  /// The quantities of its goals and limits.
  std::set<std::size_t> deciding() const;
  /// Throws a UserError if the quantity is a goal already.
  void add_goal(std::size_t quantity, const Objective& objective);
};

struct Candidate {
  space::Architecture architecture;
  std::vector<data::Estimate> estimates;  ///< For each quantity.
  double violation = 0;                   ///< The sum of its relative excesses over the limits, and 1 if it is barred.
  bool barred = false;                    ///< It lies outside, and the problem stays inside.
};

/// How much two architectures differ, from 0 to 1: the share of the variables in which they do. A number differs fully
/// once it has moved over a third of its grid.
double difference(const Problem& problem, const space::Architecture& first, const space::Architecture& second);

/// Every architecture that a search has looked at, each predicted once.
class Archive {
 public:
  Archive(Problem problem, Runner runner) : problem_(std::move(problem)), runner_(std::move(runner)) {}

  /// Predicts those that are new, and returns how many were.
  std::size_t add(const std::vector<space::Architecture>& architectures);
  bool contains(const space::Architecture& architecture) const { return known_.contains(architecture); }

  /// From now on, an architecture that differs from this one by less than `radius` counts as breaking a limit.
  void avoid(const space::Architecture& architecture, double radius);
  void avoid_none();

  const Problem& problem() const { return problem_; }
  const Runner& runner() const { return runner_; }
  const std::vector<Candidate>& candidates() const { return candidates_; }

  /// The best `count` that meet the limits, best first. With several goals, they are spread along the front.
  std::vector<const Candidate*> best(std::size_t count) const;
  /// The same, filled up from the later fronts, and then with those that break the limits least.
  std::vector<const Candidate*> parents(std::size_t count) const;
  /// Those that meet the limits and that no other such beats on all these goals, by the first.
  std::vector<const Candidate*> front(const std::vector<Goal>& goals) const;

 private:
  void judge(Candidate& candidate) const;

  Problem problem_;
  Runner runner_;
  std::set<space::Architecture> known_;
  std::vector<Candidate> candidates_;
  std::vector<std::pair<space::Architecture, double>> avoided_;
};

}  // namespace archcast::search
