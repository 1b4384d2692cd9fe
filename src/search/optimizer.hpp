#pragma once

// Chooses the architectures to measure, so as to find the best in the fewest trials. docs/optimizing.md has the method.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "search/aim.hpp"
#include "search/surrogate_model.hpp"
#include "search/trial.hpp"

namespace archcast::search {

struct OptimizerOptions {
  Aim aim;
  /// Labels that trials will measure, though an earlier model predicts them. Any label that a trial has counts too.
  Strings labels_to_measure;
  /// Labels whose rows in the earlier models will be told as trials.
  std::set<std::string> labels_told_again;
  bool noisy = false;     ///< Repeats of a trial differ. The optimiser also sees that for itself if it is told some.
  Architectures samples;  ///< Those of a score model. They are among the candidates of every ask().
};

/// What is known of an architecture that has been tried.
struct TrialSummary {
  space::Architecture architecture;
  /// For each quantity: the mean of its measurements, or else a prediction or an exact cost. NaN if there is none.
  data::Estimates values;
  bool within_limits = false;
};

/// What a whole trial of an architecture is expected to give, from the first steps of one.
struct Outlook {
  Labels labels;
  double seconds = 0;
};

class Optimizer {
 public:
  /// The `earlier` models, if any, must be of the space. They predict what trials do not measure, and are the
  /// starting point for what they do. Throws a UserError if the aim does not suit the space, or if
  /// nothing meets its limits on exact costs.
  Optimizer(const space::SpacePtr& space, const std::vector<model::Predictor>& earlier, OptimizerOptions options,
            Runner runner);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  ~Optimizer() = default;

  /// The architectures to try next, which count as running until they are told. There are fewer if the space runs out.
  /// Throws a UserError if nothing at all is predicted to meet the limits.
  Architectures ask(int count);
  /// The trial need not have been asked for. An unfinished one counts as running.
  void tell(const Trial& trial);
  /// Gives a trial that was told as complete or stopped some labels that it lacked.
  void add_labels(const Trial& trial);
  /// Its labels are learned from if the architecture has no complete trial. It must have been told.
  void expect(const space::Architecture& architecture, Outlook outlook);
  /// From now on, it is as if one failed trial of this architecture had never been told.
  void forget_failure(const space::Architecture& architecture);
  /// Moves on as if so many further trials had been asked for, so that it does not repeat their random draws.
  void skip(std::size_t trials) { trials_ += trials; }
  /// The costs and predictions of the quantities that no trial has measured.
  Labels predicted_labels(const space::Architecture& architecture) const;

  /// Every architecture with a complete or stopped trial. Those within the limits come first, and among them the best.
  /// With noisy labels, the models of all trials together decide that order.
  std::vector<TrialSummary> summaries();
  /// Up to `count` of those within the limits. With several goals, those on the front.
  std::vector<TrialSummary> best(std::size_t count);

  const space::Space& space() const { return *problem_.space; }
  /// The goals come first, and then whatever else is limited.
  const std::vector<SurrogateModel>& quantities() const { return quantities_; }
  /// For each quantity. One that trials have measured has no prediction, so further trials must measure it too.
  std::vector<PriorSources> priors() const;
  /// The warnings about the predictions that stand in for measurements.
  Strings cautions() const;
  const std::vector<Goal>& goals() const { return problem_.goals; }
  const std::vector<Limit>& limits() const { return problem_.limits; }

 private:
  /// All trials of one architecture.
  struct Record {
    std::map<std::string, std::vector<double>> labels;
    Labels when_stopped;  ///< The best that its last stopped trial had shown.
    int completed = 0;
    int failed = 0;
    int running = 0;
    int stopped = 0;
    Outlook outlook;
    bool is_learned = false;  ///< The models were last fitted with it.

    /// Its measurements, or else the value that is expected.
    std::vector<double> values_of(const std::string& label) const;
  };
  /// A summary, with its value for each goal on the surrogate model's scale and with the sign that makes more better.
  struct Ranked {
    TrialSummary summary;
    Gains gains;
  };

  PriorSources gather_priors(const std::string& key) const;
  std::size_t find_or_add(const std::string& name, SurrogateModel::Role role);
  void choose_grids();
  void draw_reference();
  /// Throws a UserError unless some architecture meets those of the limits that are `wanted`.
  void check_reachable(const std::function<bool(const SurrogateModel&)>& wanted);
  /// Fits the surrogate models again, if anything has been told since.
  void learn();
  /// A label with only two values says nothing of how near its limit is, so breaking that is learned as a failure too.
  std::set<space::Architecture> breaking_yes_or_no_limits() const;
  void learn_failures(const Architectures& finished);
  void learn_seconds(const Architectures& finished);
  /// The architectures to learn from. Beyond some thousands, they are the best and an even sample of the others.
  Architectures finished_architectures() const;
  /// Only with `forecasts` do they have gains, and do the models have a say in the limits.
  std::vector<Ranked> rank(const Architectures& architectures, bool forecasts);
  bool is_starting() const;
  bool may_ask(const space::Architecture& architecture) const;
  std::optional<space::Architecture> ask_one();
  /// Whether any quantity that no trial measures comes from graphs that a user's function makes.
  bool reads_built_graphs() const;

  OptimizerOptions options_;
  Runner runner_;
  std::vector<std::shared_ptr<const model::Predictor>> earlier_;
  std::shared_ptr<const model::Predictor> blank_;
  Problem problem_;  ///< Its own quantities stay empty: its goals and limits refer to `quantities_`.
  Architectures reference_;
  std::vector<SurrogateModel> quantities_;
  std::optional<gp::LabelModel> failure_;  ///< It predicts the chance that a trial fails, once one has.
  bool has_yes_or_no_limit_ = false;
  std::optional<gp::LabelModel> seconds_;  ///< It predicts how long a trial takes, once those times differ.
  std::map<space::Architecture, Record> records_;
  std::size_t trials_ = 0;  ///< How many were asked for or told, which seeds the next.
  bool is_stale_ = true;
  std::size_t stopped_since_fit_ = 0;
  Architectures runners_up_;  ///< The best candidates that the last ask() passed over.
};

}  // namespace archcast::search
