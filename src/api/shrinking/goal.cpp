#include "api/shrinking/goal.hpp"

#include "core/error.hpp"
#include "data/frame.hpp"
#include "model/regressors/cost_regressor.hpp"
#include "search/problem.hpp"

namespace archcast::api {

ShrinkGoal::ShrinkGoal(const ShrinkRequest& request) {
  std::vector<search::Bound> bounds = request.bounds;
  if (request.speedup != 0) bounds.insert(bounds.begin(), {speedup_label, request.speedup, false});
  const auto is_cost = [](const std::string& label) {
    return label == speedup_label || label == data::latency_label ||
           std::ranges::count(model::exact_cost_names, label) > 0;
  };
  for (search::Bound& bound : bounds) {
    bound.label = data::column_key(bound.label) == "parameters" ? "params" : data::column_key(bound.label);
    const bool is_percentage =
        position({measure::agreement_label, measure::pixel_agreement_label, data::accuracy_label}, bound.label)
            .has_value();
    const bool wants_more = is_percentage || position({speedup_label, measure::cosine_label}, bound.label);
    if (wants_more ? bound.upper : ((is_cost(bound.label) || bound.label == measure::distortion_label) && !bound.upper))
      fail("{} takes {}, and not {}", bound.label, option_name(wants_more ? "at-least" : "limit"),
           option_name(wants_more ? "limit" : "at-least"));
    if (is_cost(bound.label) && !(bound.value > 0)) fail("{} must be above zero, and is {}", bound.label, bound.value);
    if (is_percentage && !(request.has_own_labels() && bound.label == data::accuracy_label) &&
        (bound.value <= 1 || bound.value > 100))
      fail("{} is in percent, such as 97, so it cannot be {}", bound.label, bound.value);
    if (bound.label == measure::cosine_label && bound.value > 1)
      fail("cosine is at most 1, so it cannot be {}", bound.value);
    (is_cost(bound.label) ? costs : qualities).push_back(bound);
  }
  if (request.objectives.size() > 1) fail("only one label can stand for quality; give the others limits");
  if (request.objectives.empty()) return;
  objective = {data::column_key(request.objectives.front().label), request.objectives.front().direction};
  if (is_cost(objective.label))
    fail("{} is a cost, and the goal must be a label of quality. With {} on such a label, it finds the fastest subnet",
         objective.label, option_name("at-least"));
}

void ShrinkGoal::check_labels(const Subnet& original) const {
  Strings wanted{objective.label};
  for (const search::Bound& bound : qualities) wanted.push_back(bound.label);
  Strings known;
  for (const auto& entry : original.values) known.push_back(entry.first);
  for (const std::string& label : wanted) {
    if (position(known, label)) continue;
    if (label == data::accuracy_label)
      fail("accuracy needs labels that are classes: an array `label` among the samples, or a folder for each class");
    if (position({measure::agreement_label, measure::cosine_label}, label))
      fail(
          "the model's first output is a single number, so it has no {}; give {} distortion=0.01, which is a share of "
          "its variance",
          label, option_name("limit"));
    fail("the subnets have no label {}, but {}{}", excerpt(label), listing(known, "and"), did_you_mean(label, known));
  }
}

double ShrinkGoal::excess(const Subnet& subnet, const std::vector<search::Bound>& bounds, double caution) {
  if (subnet.is_broken()) return INFINITY;
  double sum = 0;
  for (const auto& [label, limit, upper] : bounds) {
    if (!subnet.values.contains(label)) return INFINITY;
    const data::Estimate& own = subnet.values.at(label);
    const double value = own.value + (caution * ((upper ? own.high : own.low) - own.value));
    sum += std::max(0.0, (upper ? value - limit : limit - value) / std::max(std::abs(limit), 1e-9));
  }
  return sum;
}

bool ShrinkGoal::prefers(const Subnet& first, const Subnet& second) const {
  const auto key = [&](const Subnet& subnet) {
    return qualities.empty() ? std::pair(loss_of(subnet), -subnet[speedup_label])
                             : std::pair(-subnet[speedup_label], loss_of(subnet));
  };
  return key(first) < key(second);
}

std::string ShrinkGoal::describe() const {
  Strings parts;
  for (const auto* bounds : {&costs, &qualities}) {
    for (const search::Bound& bound : *bounds)
      parts.push_back(search::Limit{0, bound.value, bound.upper}.describe(bound.label));
  }
  return listing(parts, "and");
}

}  // namespace archcast::api
