#pragma once

// Tells from trials' curves which of them are worth going on with. docs/curves.md has the method.

#include <map>
#include <optional>
#include <vector>

#include "gp/curve_trend.hpp"
#include "search/acquisition.hpp"
#include "search/aim.hpp"
#include "search/trial.hpp"

namespace archcast::search {

/// A trial's best reading so far, by the limits and the first goal that it reports. Its labels are filled in from the
/// other readings. It is blank if the trial has reported nothing.
Reading best_reading(const Aim& aim, const Trial& trial);

/// What the trial would take for all its steps. It must have a reading.
double seconds_in_full(const Aim& aim, const Trial& trial);

/// It knows nothing of the space, so it serves other tuners' trials too.
class EarlyStopping {
 public:
  /// The aim must name labels as the trials do. Both must outlive this, and the trials are in the order of their start.
  EarlyStopping(const Aim& aim, std::vector<const Trial*> trials);

  /// Whether the trial is to be judged at its latest reading. Those steps lie ever farther apart.
  static bool is_due(const Aim& aim, const Trial& trial);

  /// Whether it promises enough for each further second, beside what a new trial would.
  bool goes_on(std::size_t trial) const;
  /// The labels that it would most likely have had in the end.
  Labels expected(std::size_t trial) const;

 private:
  struct LabelCurves {
    std::vector<data::Curve> of_trials;  ///< The label at each one's best reading so far. It may be empty.
    gp::CurveTrend trend;
    bool is_constant = false;  ///< It stays as it is through every trial, as a network's size does.

    gp::CurveTrend::End forecast(const data::Curve& curve) const {
      return trend.forecast(curve, is_constant ? 0 : trend.last_step);
    }
  };

  /// As seen at this step. Nothing if the trial has not shown the label by then.
  std::optional<Normal> forecast(const std::string& label, std::size_t trial, double step, double sign) const;
  /// Of the others than `trial`.
  HypervolumeGain front_without(std::size_t trial) const;
  /// Nothing unless every goal can be forecast.
  std::optional<double> log_expected_gain(const HypervolumeGain& front, std::size_t trial, double step) const;
  double log_chance_within_limits(std::size_t trial, double step) const;

  const Aim& aim_;
  std::vector<const Trial*> trials_;
  std::map<std::string, LabelCurves> curves_;  ///< For each goal and limit that some trial has a value for.
};

}  // namespace archcast::search
