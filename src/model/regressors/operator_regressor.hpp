#pragma once

#include <optional>
#include "gp/calibration.hpp"
#include "gp/rate_model.hpp"
#include "model/operators/terms.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// The largest operator that was measured, for each kind and precision.
class SeenOperators {
 public:
  /// Packed weights count as integers.
  static constexpr std::size_t precisions = 3;
  static constexpr std::size_t classes = precisions * graph::kind_count;
  /// An operator may be so many times as large, and still count as seen.
  static constexpr double margin = 4;

  static std::size_t class_of(const OperatorTraits& traits) {
    return (precisions * static_cast<std::size_t>(traits.kind)) +
           std::min(static_cast<std::size_t>(traits.precision), precisions - 1);
  }
  /// The bytes that it moves, and at least 1.
  static double size_of(const OperatorTraits& traits) { return 1 + traits.activation_bytes + traits.weight_bytes; }

  void add(const OperatorTraits& traits);
  bool has(const OperatorTraits& traits) const { return size_of(traits) <= margin * largest[class_of(traits)]; }

  std::vector<double> largest = std::vector<double>(classes);
};

/// The latency head: a graph's time as a sum over its operators, each at rates that were learned from whole timings,
/// profiles or layer tables.
class OperatorRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "operators";
  /// A network lies outside if operators that were not seen take more than this share of its time.
  static constexpr double most_unseen_share = 0.05;
  /// In log time, what lying outside adds to each side of an interval: this, and that share.
  static constexpr double least_widening = 0.15;

  /// What a head needs if it learned from lists of layers. Those do not say how their layers are connected, so it
  /// reads the graph of an architecture as such a list too.
  struct ListReading {
    int batch = 1;  ///< The batch size at which architectures are costed.
    bool takes_architectures = false;
    /// The 90% interval of a layer or block that is timed alone, as log ratios.
    gp::ErrorDistribution part_errors{-1, 1};
  };

  struct Parts {
    gp::RateModel rates;
    gp::ErrorDistribution quantiles;
    double further_deviation = 0;  ///< In log time, for what the rows that it learned from could not show.
    SeenOperators seen;
    bool edges = true;
    std::optional<ListReading> lists;
    /// False in files before model version 4, whose intervals were calibrated without the features of whole graphs.
    bool knows_networks = true;
  };

  explicit OperatorRegressor(Parts parts) : parts_(std::move(parts)) {}

  bool takes(Input input) const override;
  bool reads_graphs() const override { return !parts_.lists; }
  data::Estimates predict(Batch& batch) const override;
  std::string explain_outside(Batch& batch) const override;
  Json save(const RegressorWriter& writer) const override;
  static RegressorPtr load(const Json& settings, RegressorReader& reader);

  data::Estimate predict(const std::vector<OperatorTraits>& operators) const;
  /// The time of each operator of a network. With `first_pays_call`, the first includes the cost of the call, and so
  /// they add up to the network's prediction.
  data::Estimates predict_each(const std::vector<OperatorTraits>& operators, bool first_pays_call = true) const;
  data::Estimate predict_call() const { return to_estimate(parts_.rates.predict(std::vector{call_term()})); }
  /// The operators of an architecture, as this head reads its graph.
  std::vector<OperatorTraits> operators_of(const space::Space& space, const space::Architecture& architecture) const;
  /// Whether the operator is understood, and of a kind and size that was measured.
  bool has_seen(const OperatorTraits& traits) const {
    return traits.kind != graph::Kind::unknown && parts_.seen.has(traits);
  }
  data::Estimate to_estimate(gp::LogTime predicted, double widening = 0) const;

  const Parts& parts() const { return parts_; }

 private:
  OperatorTraits as_learned(OperatorTraits traits) const;
  double time_of(const OperatorTraits& traits, TimedAs timed_as = TimedAs::network) const;
  data::Estimate predict_list(const data::Measurement& row) const;

  Parts parts_;
};

/// Null if the regressor is of another kind.
inline const OperatorRegressor* as_operator_regressor(const RegressorPtr& regressor) {
  return dynamic_cast<const OperatorRegressor*>(regressor.get());
}

}  // namespace archcast::model
