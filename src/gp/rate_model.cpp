#include "gp/rate_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"

namespace archcast::gp {

RateModel::RateModel(std::vector<RateKey> keys, Vector weights, FloatMatrix directions,
                     std::vector<double> group_deviations, double noise)
    : keys_(std::move(keys)),
      weights_(std::move(weights)),
      directions_(std::move(directions)),
      group_deviations_(std::move(group_deviations)),
      noise_(noise) {
  for (const RateKey key : keys_) positions_.emplace(key, positions_.size());
}

double RateModel::time_of(const RateTerm& term) const {
  double log_time = term.log_amount;
  for (const auto& [key, value] : term.features) {
    if (const auto found = positions_.find(key); found != positions_.end()) log_time += value * weights_[found->second];
  }
  return std::exp(log_time);
}

LogTime RateModel::predict(const std::vector<RateTerm>& terms) const {
  // The slope of the time in each weight.
  std::unordered_map<RateKey, double> slopes;
  double total = 0;
  for (const RateTerm& term : terms) {
    const double time = time_of(term);
    total += time;
    for (const auto& [key, value] : term.features) slopes[key] += time * value;
  }
  double prior_variance = 0;
  Vector explained = Vector::Zero(directions_.cols());
  for (const auto& [key, slope] : slopes) {
    const double effect = slope / total * group_deviations_[group_of(key)];
    prior_variance += effect * effect;
    if (const auto found = positions_.find(key); found != positions_.end())
      explained += effect * directions_.row(found->second).cast<double>().transpose();
  }
  return {std::log(total), std::sqrt(std::max(prior_variance - explained.squaredNorm(), 0.0) + (noise_ * noise_))};
}

RateModel RateModel::with_directions(Eigen::Index count) const {
  Indices order(directions_.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t column) { return directions_.col(column).squaredNorm(); });
  order.resize(std::min(count, directions_.cols()));
  return {keys_, weights_, directions_(Eigen::placeholders::all, order), group_deviations_, noise_};
}

RateModel RateModel::with_weights(std::map<RateKey, double> further, std::vector<double> group_deviations) const {
  for (const auto& [key, position] : positions_) further[key] = weights_[position];
  std::vector<RateKey> keys;
  std::vector<double> weights;
  FloatMatrix directions = FloatMatrix::Zero(std::ssize(further), directions_.cols());
  for (const auto& [key, weight] : further) {
    if (positions_.contains(key)) directions.row(std::ssize(keys)) = directions_.row(positions_.at(key));
    keys.push_back(key);
    weights.push_back(weight);
  }
  return {std::move(keys), as_vector(weights), std::move(directions), std::move(group_deviations), noise_};
}

io::TensorMap RateModel::save() const {
  const std::vector<float> directions(directions_.data(), directions_.data() + directions_.size());
  return {{"keys", io::StoredTensor::of(keys_)},
          {"weights", io::StoredTensor::of(as_values(weights_))},
          {"directions", io::StoredTensor::of(directions, {directions_.cols(), directions_.rows()})},
          {"deviations", io::StoredTensor::of(group_deviations_)},
          {"noise", io::StoredTensor::of(std::vector{noise_})}};
}

RateModel RateModel::load(const io::TensorMap& tensors, std::size_t groups) {
  auto keys = io::tensor_named(tensors, "keys").values<RateKey>();
  const auto weights = io::tensor_named(tensors, "weights").values<double>();
  const auto directions = io::tensor_named(tensors, "directions").values<float>();
  auto deviations = io::tensor_named(tensors, "deviations").values<double>();
  const auto noise = io::tensor_named(tensors, "noise").values<double>();
  const bool rising = std::ranges::adjacent_find(keys, std::greater_equal()) == keys.end();
  if (keys.empty() || !rising || weights.size() != keys.size() || directions.size() % keys.size() != 0 ||
      deviations.size() != groups || noise.size() != 1 || keys.front() < 0 || group_of(keys.back()) >= groups)
    fail("the tensors of its rates do not fit each other");
  const auto rows = std::ssize(keys);
  return {std::move(keys), as_vector(weights),
          Eigen::Map<const FloatMatrix>(directions.data(), rows, std::ssize(directions) / rows), std::move(deviations),
          noise.front()};
}

}  // namespace archcast::gp
