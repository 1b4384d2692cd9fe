#include "search/early_stopping.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

namespace archcast::search {
namespace {

/// No trial is judged before this share of its steps. On the development tasks, this had less regret than 0.05.
constexpr double first_look = 0.02;
/// So many of the latest trials show what a new one promises.
constexpr std::size_t recent_trials = 10;

bool is_within(const std::vector<Bound>& bounds, const Labels& labels) {
  return std::ranges::none_of(bounds, [&](const Bound& bound) {
    const auto found = labels.find(bound.label);
    return found != labels.end() && (bound.upper ? found->second > bound.value : found->second < bound.value);
  });
}

/// Follows a trial's readings, and keeps the best.
class BestReading {
 public:
  explicit BestReading(const Aim& aim) : aim_(aim) {}

  const Reading& add(const Reading& reading) {
    for (const auto& [label, value] : reading.labels) latest_[label] = value;
    const auto lead =
        std::ranges::find_if(aim_.objectives, [&](const Objective& one) { return latest_.contains(one.label); });
    const auto merit = [&](const Labels& labels) {
      return std::pair(is_within(aim_.bounds, labels), data::sign_of(lead->direction) * labels.at(lead->label));
    };
    if (lead == aim_.objectives.end() || !best_.labels.contains(lead->label) || merit(latest_) > merit(best_.labels))
      best_ = {reading.step, reading.seconds, latest_};
    best_.labels.insert(latest_.begin(), latest_.end());
    return best_;
  }

 private:
  const Aim& aim_;
  Labels latest_;
  Reading best_;
};

/// For each label. One that was never reported on the way has a single point, at the last step.
std::map<std::string, data::Curve> curves_of(const Aim& aim, const Trial& trial) {
  std::map<std::string, data::Curve> curves;
  BestReading best(aim);
  for (const Reading& reading : trial.readings) {
    for (const auto& [label, value] : best.add(reading).labels) curves[label].add(reading.step, value);
  }
  // A trial that has diverged gets no better.
  for (data::Curve& curve : curves | std::views::values) {
    if (trial.state == data::TrialState::failed && curve.steps.back() < aim.steps)
      curve.add(aim.steps, curve.values.back());
  }
  for (const Labels* labels : {&trial.labels, &trial.predicted}) {
    for (const auto& [label, value] : *labels) curves.try_emplace(label, data::Curve{{1.0 * aim.steps}, {value}});
  }
  return curves;
}

/// It takes a curve that has come halfway to show this, since a training may be slow to start.
bool never_moves(const std::vector<data::Curve>& curves, int steps) {
  const auto is_long = [&](const data::Curve& curve) {
    return curve.steps.size() > 1 && 2 * curve.steps.back() >= steps;
  };
  const auto moves = [](const data::Curve& curve) {
    return std::ranges::adjacent_find(curve.values, std::not_equal_to()) != curve.values.end();
  };
  return std::ranges::any_of(curves, is_long) && std::ranges::none_of(curves, moves);
}

std::optional<int> step_of_first_look(const Aim& aim, const Trial& trial) {
  const auto first = std::ranges::lower_bound(trial.readings, first_look * aim.steps, {}, &Reading::step);
  return first == trial.readings.end() ? std::nullopt : std::optional(first->step);
}

}  // namespace

Reading best_reading(const Aim& aim, const Trial& trial) {
  BestReading best(aim);
  Reading result;
  for (const Reading& reading : trial.readings) result = best.add(reading);
  return result;
}

double seconds_in_full(const Aim& aim, const Trial& trial) {
  // The time before the first reading is left out if it can be, since the trial may have waited in a queue.
  const Reading& last = trial.readings.back();
  const bool has_stretch = trial.readings.size() > 1;
  const double seconds = last.seconds - (has_stretch ? trial.readings.front().seconds : 0);
  const int steps = last.step - (has_stretch ? trial.readings.front().step : 0);
  // Choosing a trial takes time too, so the differences among very short ones are no reason to prefer any.
  constexpr double least_seconds = 5;
  return std::fmax(least_seconds, seconds / std::max(steps, 1) * aim.steps);
}

EarlyStopping::EarlyStopping(const Aim& aim, std::vector<const Trial*> trials) : aim_(aim), trials_(std::move(trials)) {
  std::set<std::string> wanted;
  for (const Objective& objective : aim.objectives) wanted.insert(objective.label);
  for (const Bound& bound : aim.bounds) wanted.insert(bound.label);
  for (std::size_t trial = 0; trial < trials_.size(); ++trial) {
    for (auto& [label, curve] : curves_of(aim, *trials_[trial])) {
      if (!wanted.contains(label)) continue;
      LabelCurves& own = curves_[label];
      own.of_trials.resize(trials_.size());
      own.of_trials[trial] = std::move(curve);
    }
  }
  for (auto& [label, own] : curves_) {
    own.trend = gp::CurveTrend::fit({label}, own.of_trials, aim.steps);
    own.is_constant = never_moves(own.of_trials, aim.steps);
  }
}

bool EarlyStopping::is_due(const Aim& aim, const Trial& trial) {
  const std::optional<int> first = step_of_first_look(aim, trial);
  // One that counts from 0 has done all its steps one before the last.
  if (!first || trial.readings.back().step >= aim.steps - (trial.readings.front().step == 0 ? 1 : 0)) return false;
  // Each look fits the trend anew, so a trial gets about ten for each tenfold of its steps.
  constexpr double growth = 1.25;
  const auto rung = [](const Reading& reading) { return std::floor(std::log1p(reading.step) / std::log(growth)); };
  return trial.readings.back().step == *first || rung(trial.readings.back()) > rung(trial.readings.end()[-2]);
}

std::optional<Normal> EarlyStopping::forecast(const std::string& label, std::size_t trial, double step,
                                              double sign) const {
  const auto own = curves_.find(label);
  if (own == curves_.end()) return std::nullopt;
  const data::Curve& whole = own->second.of_trials[trial];
  const data::Curve seen = whole.steps.size() == 1 && whole.steps.front() == aim_.steps ? whole : whole.until(step);
  if (seen.empty()) return std::nullopt;
  const auto [mean, deviation] = own->second.forecast(seen);
  constexpr double least_deviation = 0.02;  // With none, trials that cannot gain could not be compared.
  return Normal{sign * mean, std::max(deviation, least_deviation)};
}

HypervolumeGain EarlyStopping::front_without(std::size_t trial) const {
  constexpr double below_worst = 0.5;
  std::vector<Gains> reached;
  Gains worst(aim_.objectives.size(), 0);
  for (std::size_t other = 0; other < trials_.size(); ++other) {
    Labels labels;
    for (const auto& [label, own] : curves_) {
      if (!own.of_trials[other].empty()) labels[label] = own.of_trials[other].values.back();
    }
    Gains gains;
    for (const auto& [label, direction] : aim_.objectives) {
      if (!labels.contains(label)) break;
      gains.push_back(data::sign_of(direction) * curves_.at(label).trend.warp.to_learned_scale(labels[label]));
      worst[gains.size() - 1] = std::min(worst[gains.size() - 1], gains.back() - below_worst);
    }
    if (other != trial && trials_[other]->state != data::TrialState::failed && gains.size() == worst.size() &&
        is_within(aim_.bounds, labels))
      reached.push_back(std::move(gains));
  }
  return {std::move(reached), worst};
}

std::optional<double> EarlyStopping::log_expected_gain(const HypervolumeGain& front, std::size_t trial,
                                                       double step) const {
  std::vector<Normal> ends;
  for (const auto& [label, direction] : aim_.objectives) {
    const std::optional<Normal> end = forecast(label, trial, step, data::sign_of(direction));
    if (!end) return std::nullopt;
    ends.push_back(*end);
  }
  return front.log_expected_gain(ends);
}

double EarlyStopping::log_chance_within_limits(std::size_t trial, double step) const {
  double log_chance = 0;
  for (const auto& [label, bound, upper] : aim_.bounds) {
    const double sign = upper ? 1 : -1;
    const std::optional<Normal> end = forecast(label, trial, step, sign);
    if (!end) continue;
    const LabelCurves& own = curves_.at(label);
    const data::Curve seen = own.of_trials[trial].until(step);
    // Later readings that break the limit cannot take away one that meets it.
    if (!seen.empty() && sign * seen.values.back() <= sign * bound) continue;
    log_chance += log_chance_below(*end, sign * own.trend.warp.to_learned_scale(bound));
  }
  return log_chance;
}

bool EarlyStopping::goes_on(std::size_t trial) const {
  const Trial& own = *trials_[trial];
  if (!is_due(aim_, own)) return true;
  const HypervolumeGain front = front_without(trial);
  const int step = own.readings.back().step;
  const std::optional<double> log_gain = log_expected_gain(front, trial, step);
  if (!log_gain) return true;
  const double seconds_left = seconds_in_full(aim_, own) * (aim_.steps - step) / aim_.steps;
  const double log_promise = *log_gain + log_chance_within_limits(trial, step) - std::log(seconds_left);

  // A new trial may meet the limits even if none of the recent ones did.
  const double least_log_chance = std::log(1.0 / recent_trials);
  std::vector<double> ratios;  // What each recent trial promised at its first look, over what this one does now.
  for (std::size_t other = trials_.size(); other-- > 0 && ratios.size() < recent_trials;) {
    const std::optional<int> first = step_of_first_look(aim_, *trials_[other]);
    const auto log_other = first && other != trial ? log_expected_gain(front, other, *first) : std::nullopt;
    if (!first || !log_other) continue;
    ratios.push_back(std::exp(*log_other + std::max(log_chance_within_limits(other, *first), least_log_chance) -
                              std::log(seconds_in_full(aim_, *trials_[other])) - log_promise));
  }
  return ratios.empty() || mean(ratios) <= 1;
}

Labels EarlyStopping::expected(std::size_t trial) const {
  Labels labels;
  for (const auto& [label, own] : curves_) {
    if (own.of_trials[trial].empty()) continue;
    labels[label] = own.trend.seen_label(own.forecast(own.of_trials[trial]).mean);
  }
  return labels;
}

}  // namespace archcast::search
