#pragma once

#include <set>
#include <string>
#include <vector>

#include "nn/predictor.hpp"

namespace archcast {

/// Something that is known of every architecture: a predicted label in one context, or a cost of its layer graph.
struct Quantity {
  std::string name;
  Better better = Better::lower;
  Predictor* predictor = nullptr;  ///< Null for a cost.
  int head = 0;                    ///< For a cost: 0 for MACs and 1 for parameters, as in cost_table().
  Predictor::TaskId task = Predictor::no_task;
};

struct Goal {
  std::size_t quantity = 0;
  bool maximise = true;

  double sign() const { return maximise ? 1 : -1; }
};

struct Limit {
  std::size_t quantity = 0;
  double bound = 0;
  bool upper = true;
  bool cautious = false;  ///< It holds for the 90% interval's end, and not only for the prediction.

  double value(const Estimate& estimate) const {
    return !cautious ? estimate.value : (upper ? estimate.high : estimate.low);
  }
  /// How far the value lies on the wrong side. Not above 0 if the limit holds.
  double excess(const Estimate& estimate) const { return (value(estimate) - bound) * (upper ? 1 : -1); }
};

struct Problem {
  SpacePtr space;
  std::vector<int> resolutions;  ///< Those that may be used, in rising order.
  std::vector<Quantity> quantities;
  std::vector<Goal> goals;  ///< One, or two for a Pareto front.
  std::vector<Limit> limits;
};

struct Candidate {
  Architecture architecture;
  std::vector<Estimate> estimates;  ///< For each quantity.
  double violation = 0;             ///< The sum of its relative excesses over the limits.
};

/// Every architecture that a search has looked at, each predicted once.
class Archive {
 public:
  explicit Archive(const Problem& problem) : problem_(problem) {}

  /// Predicts those that are new, and returns how many were.
  std::size_t add(const std::vector<Architecture>& architectures);
  bool contains(const Architecture& architecture) const { return known_.contains(architecture); }

  const Problem& problem() const { return problem_; }
  const std::vector<Candidate>& candidates() const { return candidates_; }

  /// The best `count` that meet the limits, best first. With two goals, they are spread along the front.
  std::vector<const Candidate*> best(std::size_t count) const;
  /// The same, filled up from the later fronts, and then with those that break the limits least.
  std::vector<const Candidate*> parents(std::size_t count) const;
  /// Those that meet the limits and that no other such beats on both goals, by the first goal.
  std::vector<const Candidate*> front(const Goal& first, const Goal& second) const;

 private:
  std::vector<const Candidate*> feasible(const Goal& first, const Goal& second) const;

  const Problem& problem_;
  std::set<Architecture> known_;
  std::vector<Candidate> candidates_;
};

}  // namespace archcast
