#include "gp/curve_trend.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "gp/label_model.hpp"
#include "gp/warp_family.hpp"

namespace archcast::gp {
namespace {

/// From one point of a thinned curve to the next, the step grows by at least this factor.
constexpr double thinning_ratio = 1.4;
/// It keeps the fit finite for a label that never moves.
constexpr double least_rate_variance = 1e-4;

double time_of(double step) { return std::log1p(step); }

/// Where a curve stands at one of its points.
struct CurveState {
  double time = 0;
  double level = 0;
  std::optional<double> rate;  ///< Of the stretch that led here. The first point has none.

  /// `progress` is the share of the whole time that has passed.
  Vector rate_inputs(double progress) const {
    if (!rate) return Vector{{0, 0, 0, 0, 0, 0, 1, level}};
    const double late = progress - 0.5;
    return Vector{{1, level, *rate, late, late * level, late * *rate, 0, 0}};
  }

  /// A curve that has lain flat tends to stay so. `rate_variance` is that of a rate which is itself a forecast.
  Vector noise_inputs(double progress, double rate_variance = 0) const {
    const double speed = rate ? std::log(0.1 + std::sqrt((*rate * *rate) + rate_variance)) : 0;
    return Vector{{1, progress - 0.5, level, speed, rate ? 0.0 : 1.0}};
  }
};

std::vector<CurveState> states_of(const data::Curve& thin, const Warp& warp) {
  std::vector<CurveState> states;
  for (std::size_t at = 0; at < thin.steps.size(); ++at) {
    CurveState state{time_of(thin.steps[at]), warp.to_learned_scale(thin.values[at])};
    if (at > 0) state.rate = (state.level - states.back().level) / (state.time - states.back().time);
    states.push_back(state);
  }
  return states;
}

Matrix inverse_of(const Matrix& positive_definite) {
  const Matrix root = inverse_cholesky_upper(positive_definite);
  return root * root.transpose();
}

/// Takes turns at the posterior of the rate's weights, and a Fisher scoring step on those of the noise.
void fit_weights(CurveTrend& trend, const Matrix& inputs, const Matrix& noise_inputs, const Vector& rates) {
  constexpr int rounds = 8;
  // Levels and rates are of the order of 1, so a weight is seldom beyond ±1: two deviations of this prior.
  constexpr double prior_precision = 4;
  // Before any curve is known, a rate is expected to halve from one stretch to the next.
  const Vector prior_mean = 0.5 * Vector::Unit(CurveTrend::rate_inputs, 2);
  // A squared error counts as at most so many variances, which keeps a scoring step from overshooting.
  constexpr double most_surprise = 25;
  const Matrix noise_step = inverse_of((noise_inputs.transpose() * noise_inputs / 2) +
                                       Matrix::Identity(CurveTrend::noise_inputs, CurveTrend::noise_inputs));
  trend.noise_weights = Vector::Zero(CurveTrend::noise_inputs);
  for (int round = 0; round < rounds; ++round) {
    const Eigen::ArrayXd variances = (noise_inputs * trend.noise_weights).array().exp() + least_rate_variance;
    const Matrix weighted = inputs.array().colwise() / variances;
    trend.covariance = inverse_of((weighted.transpose() * inputs) +
                                  (prior_precision * Matrix::Identity(inputs.cols(), inputs.cols())));
    trend.rate_weights = trend.covariance * ((weighted.transpose() * rates) + (prior_precision * prior_mean));
    const Eigen::ArrayXd squares = (rates - (inputs * trend.rate_weights)).array().square() +
                                   (inputs * trend.covariance).cwiseProduct(inputs).rowwise().sum().array();
    const Vector surprises = (squares / variances).min(most_surprise) - 1;
    trend.noise_weights += noise_step * ((noise_inputs.transpose() * surprises / 2) - trend.noise_weights);
  }
}

}  // namespace

data::Curve thinned(const data::Curve& curve, double step) {
  data::Curve kept;
  for (auto end = std::ranges::upper_bound(curve.steps, step); end != curve.steps.begin();) {
    kept.add(end[-1], curve.values[end - curve.steps.begin() - 1]);
    end = std::ranges::upper_bound(curve.steps, ((1 + end[-1]) / thinning_ratio) - 1);
  }
  std::ranges::reverse(kept.steps);
  std::ranges::reverse(kept.values);
  return kept;
}

CurveTrend CurveTrend::fit(const data::LabelSpec& label, std::span<const data::Curve> curves, double last_step) {
  std::vector<data::Curve> thin;
  std::vector<double> values;
  Eigen::Index stretches = 0;
  for (const data::Curve& curve : curves) {
    if (curve.empty()) continue;
    thin.push_back(thinned(curve));
    values.insert(values.end(), thin.back().values.begin(), thin.back().values.end());
    stretches += std::ssize(thin.back().steps) - 1;
  }
  data::LabelSpec ranked = label.bounded_for(values);
  ranked.transform = data::Transform::rank;
  CurveTrend trend{WarpFamily(ranked, values).warp({}), last_step, std::ranges::min(values), std::ranges::max(values)};

  Matrix inputs(stretches, rate_inputs);
  Matrix noise(stretches, noise_inputs);
  Vector rates(stretches);
  std::vector<double> lengths{std::log(thinning_ratio)};
  Eigen::Index row = 0;
  for (const data::Curve& curve : thin) {
    const std::vector<CurveState> states = states_of(curve, trend.warp);
    for (std::size_t at = 0; at + 1 < states.size(); ++at, ++row) {
      const double progress = states[at].time / time_of(last_step);
      inputs.row(row) = states[at].rate_inputs(progress);
      noise.row(row) = states[at].noise_inputs(progress);
      rates[row] = states[at + 1].rate.value_or(0);
      if (at > 0) lengths.push_back(states[at + 1].time - states[at].time);
    }
  }
  trend.stride = quantile(lengths, 0.5);
  fit_weights(trend, inputs, noise, rates);
  return trend;
}

CurveTrend::End CurveTrend::forecast(const data::Curve& curve, double step) const {
  CurveState state = states_of(thinned(curve), warp).back();
  const double remaining = time_of(step) - state.time;
  if (remaining <= 0) return {state.level, 0};
  const int stretches = static_cast<int>(std::max(1.0, std::round(remaining / stride)));
  const double length = remaining / stretches;

  // Both are of the level and the rate: what the noise so far adds to their covariance, and their gradient in the
  // weights.
  Eigen::Matrix2d noise = Eigen::Matrix2d::Zero();
  Matrix gradient = Matrix::Zero(2, rate_inputs);
  const Eigen::Vector2d by_new_rate{length, 1};
  for (int stretch = 0; stretch < stretches; ++stretch) {
    const double progress = state.time / time_of(last_step);
    const Vector inputs = state.rate_inputs(progress);
    const double rate = rate_weights.dot(inputs);
    // The next rate is linear in the level and in the rate.
    const auto change_by = [&](double level, double old_rate) {
      const CurveState moved{state.time, state.level + level,
                             state.rate ? std::optional(*state.rate + old_rate) : std::nullopt};
      return rate_weights.dot(moved.rate_inputs(progress)) - rate;
    };
    Eigen::Matrix2d transition = by_new_rate * Eigen::RowVector2d{change_by(1, 0), change_by(0, 1)};
    transition(0, 0) += 1;
    const double variance =
        std::exp(noise_weights.dot(state.noise_inputs(progress, noise(1, 1)))) + least_rate_variance;
    // No rate varies by more than it takes to cross all the scores in one stretch.
    constexpr double most_rate_variance = 25;
    // Over a short stretch, the jitter of single readings does not average out.
    const double shortness = std::max(1.0, stride / length);
    noise = (transition * noise * transition.transpose()) +
            (shortness * std::min(variance, most_rate_variance) * by_new_rate * by_new_rate.transpose());
    gradient = (transition * gradient) + (by_new_rate * inputs.transpose());
    state = {state.time + length, state.level + (rate * length), rate};
  }
  return {state.level, std::sqrt(noise(0, 0) + gradient.row(0).dot(gradient.row(0) * covariance))};
}

double CurveTrend::seen_label(double learned) const { return std::clamp(warp.to_label_units(learned), least, most); }

io::TensorMap CurveTrend::save() const {
  io::TensorMap tensors = store_warp(warp);
  tensors["extent"] = io::StoredTensor::of(std::vector{last_step, least, most, stride});
  tensors["rate_weights"] = store_matrix(rate_weights);
  tensors["covariance"] = store_matrix(covariance);
  tensors["noise_weights"] = store_matrix(noise_weights);
  return tensors;
}

CurveTrend CurveTrend::load(const io::TensorMap& tensors) {
  const auto matrix = [&](const char* name, Eigen::Index rows, Eigen::Index columns) {
    Matrix loaded = load_matrix(tensors, name);
    if (loaded.rows() != rows || loaded.cols() != columns) fail("the tensor {} of its curves has the wrong size", name);
    return loaded;
  };
  const auto extent = io::tensor_named(tensors, "extent").values<double>();
  constexpr double least_stride = 1e-3;  // It bounds the stretches of a forecast from a damaged file.
  if (extent.size() != 4 || !(std::isfinite(extent[0]) && extent[1] <= extent[2] && extent[3] > least_stride))
    fail("the extent of its curves is damaged");
  return {load_warp(tensors),
          extent[0],
          extent[1],
          extent[2],
          extent[3],
          matrix("rate_weights", rate_inputs, 1),
          matrix("covariance", rate_inputs, rate_inputs),
          matrix("noise_weights", noise_inputs, 1)};
}

}  // namespace archcast::gp
