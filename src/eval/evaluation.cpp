#include "eval/evaluation.hpp"

#include <cmath>
#include <numeric>

#include "core/version.hpp"

namespace archcast::eval {
namespace {

Comparison compare(const HeldOut& all, const std::vector<std::size_t>& rows, bool one_group, std::uint64_t seed) {
  ScoredRows part = all.model.select(rows);
  Comparison result{rows.size(), score(part, all.direction)};
  if (!all.outside.empty())
    result.outside = std::ranges::count_if(rows, [&](std::size_t row) { return all.outside[row]; });
  std::vector<std::size_t> clusters;
  clusters.reserve(rows.size());
  for (const std::size_t row : rows) clusters.push_back(one_group ? row : all.clusters[row]);
  result.range = bootstrap(part, clusters, all.direction, seed);
  part.low.clear();
  for (const auto& [name, predicted] : all.baselines) {
    for (std::size_t at = 0; at < rows.size(); ++at) part.predicted[at] = predicted[rows[at]];
    result.baselines[name] = score(part, all.direction);
  }
  return result;
}

template <typename Pick>
Scores mean_over(const std::map<std::string, Comparison>& groups, const Pick& pick) {
  Scores result{};
  for (std::size_t metric = 0; metric < result.size(); ++metric) {
    std::vector<double> defined;
    for (const auto& [name, group] : groups) {
      if (!std::isnan(pick(group)[metric])) defined.push_back(pick(group)[metric]);
    }
    result[metric] = mean(defined);
  }
  return result;
}

Json describe(const Scores& scores) {
  Json result;
  for (std::size_t metric = 0; metric < scores.size(); ++metric) result[metric_names[metric].key] = scores[metric];
  return result;
}

Json describe(const Comparison& comparison) {
  Json result{{"rows", comparison.rows},
              {"outside", comparison.outside},
              {"model", describe(comparison.model)},
              {"baselines", Json::object()}};
  for (const auto& [name, scores] : comparison.baselines) result["baselines"][name] = describe(scores);
  if (comparison.range) {
    result["model_low"] = describe(comparison.range->low);
    result["model_high"] = describe(comparison.range->high);
  }
  return result;
}

}  // namespace

Evaluation score_held_out(HeldOut rows, std::uint64_t seed) {
  std::vector<std::size_t> all(rows.model.size());
  std::iota(all.begin(), all.end(), 0);
  std::map<std::string, std::vector<std::size_t>> members;
  for (const std::size_t row : all) members[rows.groups[row]].push_back(row);

  Evaluation result{.overall = compare(rows, all, members.size() == 1, seed)};
  if (members.size() > 1) {
    for (const auto& [name, group] : members) result.groups[name] = compare(rows, group, true, seed);
    result.within = {all.size(), mean_over(result.groups, [](const Comparison& group) { return group.model; })};
    result.within->outside = result.overall.outside;
    for (const auto& baseline : rows.baselines) {
      result.within->baselines[baseline.first] =
          mean_over(result.groups, [&](const Comparison& group) { return group.baselines.at(baseline.first); });
    }
  } else if (!rows.groups.front().empty()) {
    result.groups[rows.groups.front()] = result.overall;
  }
  result.rows = std::move(rows);
  return result;
}

Json describe_metrics(const std::vector<Evaluation>& evaluations) {
  Json result{{"format", "archcast-metrics"}, {"version", run_version}, {"labels", Json::object()}};
  for (const Evaluation& evaluation : evaluations)
    result[evaluation.rows.kind][evaluation.rows.label] = describe(evaluation);
  return result;
}

Json describe(const Evaluation& evaluation) {
  Json result{{"per", evaluation.rows.context}, {"overall", describe(evaluation.overall)}, {"groups", Json::object()}};
  if (evaluation.within) result["within"] = describe(*evaluation.within);
  for (const auto& [name, group] : evaluation.groups) result["groups"][name] = describe(group);
  return result;
}

}  // namespace archcast::eval
