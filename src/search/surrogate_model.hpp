#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gp/surrogate.hpp"
#include "search/breeding.hpp"
#include "search/trial.hpp"

namespace archcast::search {

/// Where an optimiser can learn of one quantity before any trial.
struct PriorSources {
  data::LabelSpec label;
  std::optional<Quantity> prediction;  ///< An exact cost, or an earlier model's output for this very context.
  std::vector<Quantity> sources;       ///< What earlier models know of the label in any context.
  std::vector<double> likeness;        ///< For each of those, its weight in their shared effect.
  std::string refusal;                 ///< Why the models that have the label give no prediction.
  Strings cautions;                    ///< What they say of the prediction that they give.
  bool is_stand_in = false;            ///< The prediction is exact only for a point whose graph has been built.

  /// With `relearned`, the rows behind the prediction will be told as trials, so it is no source.
  static PriorSources gather(const std::string& name,
                             const std::vector<std::shared_ptr<const model::Predictor>>& earlier,
                             const model::Predictor& blank, const data::Context& context, bool relearned);
};

/// Throws a UserError if `labels` lacks a quantity that no run predicts, or has none besides macs and params.
void check_labels(const std::vector<PriorSources>& quantities, const Labels& labels);

/// One quantity of some architectures, on the surrogate model's own scale.
struct Forecast {
  gp::Vector mean;
  gp::Distributions believed;  ///< As gp::Surrogate gives them. Empty for a prediction, which is taken as it is.
  std::vector<bool> outside;
};

/// All that an optimiser believes of one quantity: the earlier models' prediction, until trials measure it.
class SurrogateModel {
 public:
  using Role = gp::Surrogate::Role;

  /// `reference` is a sample of the space, and `blank` a predictor that has its structure features.
  SurrogateModel(PriorSources priors, Role role, std::shared_ptr<const model::Predictor> blank,
                 const Architectures& reference, std::uint64_t seed, Runner runner);

  const data::LabelSpec& label() const { return priors_.label; }
  bool is_exact() const { return priors_.prediction && priors_.prediction->exact; }
  /// Whether its values come from graphs that a user's function makes.
  bool reads_built_graphs() const { return priors_.is_stand_in && !measured_; }
  bool is_measured() const { return measured_; }
  bool is_predicted() const { return !measured_ && !is_exact(); }
  bool has_sources() const { return !priors_.sources.empty(); }
  /// Whether it has learned from measurements, and so can place a label on its scale.
  bool has_learned() const { return learned_; }
  /// Whether forecast() can be called.
  bool can_forecast() const { return !measured_ || surrogate_; }
  const PriorSources& priors() const { return priors_; }

  /// From now on, its values come from trials.
  void mark_as_measured() { measured_ = !is_exact(); }
  /// Replaces what it has learned.
  void learn(const Architectures& architectures, const std::vector<double>& labels);
  /// As gp::Surrogate::set_pending().
  void set_pending(const Architectures& pending);

  Forecast forecast(const Architectures& architectures);
  double to_own_scale(double label) const;
  /// The variance of a measurement on that scale.
  double noise() const { return surrogate_ ? surrogate_->noise() : 0; }
  /// In the label's units. It must not be measured.
  data::Estimates predict(const Architectures& architectures) const;

 private:
  gp::TransferInputs inputs(const Architectures& architectures);
  gp::TransferPrior prior();

  PriorSources priors_;
  Role role_;
  std::shared_ptr<const model::Predictor> blank_;
  const Architectures& reference_;
  std::uint64_t seed_;
  Runner runner_;
  bool measured_;
  bool learned_ = false;
  std::optional<gp::Surrogate> surrogate_;
  gp::Warp prediction_scale_;
  /// The sources' predictions, followed by the structure features. Most candidates come up again and again.
  std::map<space::Architecture, Eigen::RowVectorXf> remembered_;
};

}  // namespace archcast::search
