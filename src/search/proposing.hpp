#pragma once

// Finds the candidate that an optimiser should try next.

#include <functional>
#include <optional>
#include <vector>

#include "search/acquisition.hpp"
#include "search/surrogate_model.hpp"

namespace archcast::search {

/// How much a candidate is worth trying. Greater is better.
struct AcquisitionValue {
  double negative_violation = 0;  ///< Below zero by as much as it breaks the limits that need no trial.
  bool inside = true;             ///< It lies inside what the models that predict for it have seen.
  /// That of its expected improvement for each second, times its chances to meet the limits and to succeed.
  double log_gain = 0;

  auto operator<=>(const AcquisitionValue&) const = default;
};

/// Scores candidates by what the surrogate models believe.
struct Acquisition {
  const Problem& problem;
  std::vector<SurrogateModel>& quantities;
  /// Each candidate's chance that its trial fails. Empty until one has.
  std::function<gp::Vector(const Architectures&)> failure_chances;
  bool noisy = false;
  bool explore = false;
  /// The goals' values at the trials within the limits.
  std::vector<Gains> reached;
  /// Where improvement starts while nothing has been reached. A random start has none.
  std::optional<Gains> reference_point;
  bool avoids_failures = false;  ///< Candidates that are likelier to fail than not come after all others.
  /// How long each candidate's trial would take. Empty if nothing shows that trials differ in this.
  std::function<data::Estimates(const Architectures&)> seconds;

  /// All candidates within the limits are then worth the same.
  bool is_random_start() const { return !reference_point; }

  std::vector<AcquisitionValue> operator()(const Architectures& candidates) const;
};

struct Proposal {
  space::Architecture architecture;
  AcquisitionValue value;
};

/// Where candidates come from.
struct Pool {
  const Architectures& listed;  ///< If there are any, there are no others.
  Architectures starts;         ///< They are judged first, and win ties in this order.
  Architectures parents;        ///< The best that have been tried.
  std::function<bool(const space::Architecture&)> may_ask;
};

/// The best candidates that were found, the best first. It breeds from the best until the worth stops rising.
std::vector<Proposal> propose(const Pool& pool, const Acquisition& acquisition, Rng& rng);

/// The same, but where quantities read graphs that a user's function makes, the first is judged by its real graph.
std::vector<Proposal> propose_checked(const Pool& pool, const Acquisition& acquisition, Rng& rng, const Runner& runner);

}  // namespace archcast::search
