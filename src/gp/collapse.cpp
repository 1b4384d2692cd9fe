#include "gp/collapse.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "gp/chance_trees.hpp"

namespace archcast::gp {
namespace {

/// A time that is far off comes from the measuring, as a time-out or a slip of units does, far more often than from the
/// architecture. For other labels, the odds are even.
constexpr double log_odds_for_times = -5;
/// Such a mishap is off by more than a factor of 10. Real times can lie in clusters that are nearer.
constexpr double least_log_gap_for_times = std::numbers::ln10;

/// The chance that the gap before the last `beyond` of `count` labels is at least `ratio` times the range of the
/// others, if their tail is exponential. By Rényi's representation, the gaps are then independent and exponential too.
double chance_of_gap(double ratio, std::size_t beyond, std::size_t count) {
  double chance = 1;
  for (std::size_t rank = beyond + 1; rank < count; ++rank) chance *= rank / (rank + (beyond * ratio));
  return chance;
}

/// `labels` run from the best to the poorest. Of several gaps, it takes the one that is nearest to most labels.
std::optional<double> first_beyond_gap(const std::vector<double>& labels, const data::LabelSpec& label) {
  const bool logarithmic = label.transform == data::Transform::log;
  const double least_gap = label.is_timing() ? least_log_gap_for_times : 0;
  const auto distance = [&](std::size_t from, std::size_t to) {
    return std::abs(logarithmic ? std::log(labels[to] / labels[from]) : labels[to] - labels[from]);
  };
  constexpr double significance = 0.05;  // The customary level.
  for (std::size_t at = (labels.size() / 2) + 1; at < labels.size(); ++at) {
    // A timing may be far off on the other side too, so their range starts from that side's quartile.
    const double range = distance(label.is_timing() ? labels.size() / 4 : 0, at - 1);
    const double gap = distance(at - 1, at);
    if (range > 0 && gap > std::max(range, least_gap) &&
        chance_of_gap(gap / range, labels.size() - at, labels.size()) < significance)
      return labels[at];
  }
  return std::nullopt;
}

/// Whether most rows beyond the gap are predicted to lie there by the other rows. None of them is then an accident.
bool is_foreseen(const LabelFit& fit, const CollapseEdge& collapse, const Vector& labels) {
  const double sign = collapse.upward ? 1 : -1;
  double nearest = -INFINITY;  // Of the ordinary labels, times the sign.
  for (const double label : labels) nearest = collapse.holds(label) ? nearest : std::max(nearest, sign * label);
  const Warp& warp = fit.model.warp;
  const double middle = std::midpoint(warp.to_learned_scale(collapse.edge), warp.to_learned_scale(sign * nearest));
  int votes = 0;
  for (Eigen::Index row = 0; row < labels.size(); ++row) {
    if (collapse.holds(labels[row])) votes += sign * (fit.left_out.mean[row] - middle) > 0 ? 1 : -1;
  }
  return votes > 0;
}

/// No label lies in the gap, so a learned warp is made to cross it at once, right beside the collapsed labels. A
/// declared one stays as it is.
void make_cliff(Warp& warp, const CollapseEdge& collapse) {
  const auto is_collapsed = [&](double value) { return collapse.holds(value); };
  const auto crossing = std::ranges::adjacent_find(warp.values, std::not_equal_to(), is_collapsed);
  if (warp.logarithm || warp.values.size() == 2 || crossing == warp.values.end()) return;
  const std::ptrdiff_t below = crossing - warp.values.begin();
  const double ordinary = warp.values[collapse.upward ? below : below + 1];
  const double knot = std::lerp(warp.knots[below], warp.knots[below + 1], collapse.upward ? 0.99 : 0.01);
  warp.knots.insert(warp.knots.begin() + below + 1, knot);
  warp.values.insert(warp.values.begin() + below + 1, ordinary);
}

/// Renumbers a fit to the `kept` rows as one to all the samples. The others have no left-out prediction.
void reindex_to_all_rows(LabelFit& fit, const Indices& kept, const Samples& samples) {
  const auto count = samples.size();
  Gaussian left_out{Vector::Constant(count, unmeasured), Vector::Constant(count, unmeasured)};
  left_out.mean(kept) = fit.left_out.mean;
  left_out.deviation(kept) = fit.left_out.deviation;
  fit.left_out = std::move(left_out);
  for (std::size_t& row : fit.validated_rows) row = kept[row];
}

}  // namespace

std::optional<CollapseEdge> find_gap(const data::LabelSpec& label, std::vector<double> labels) {
  const bool upward = label.likely_direction() == data::Direction::minimize;
  std::ranges::sort(labels, [&](double a, double b) { return upward ? a < b : a > b; });
  if (const auto edge = first_beyond_gap(labels, label)) return CollapseEdge{*edge, upward};
  // A time can also be far too good, by a crash or a slip of units. Any other very good label is taken to be real.
  if (!label.is_timing() && label.likely_direction()) return std::nullopt;
  std::ranges::reverse(labels);
  if (const auto edge = first_beyond_gap(labels, label)) return CollapseEdge{*edge, !upward};
  return std::nullopt;
}

LabelFit fit_with_collapse(const FeatureBlocks& blocks, const data::LabelSpec& label, const Samples& samples,
                           bool keep_failed, std::uint64_t seed, const FitRows& fit_ordinary) {
  LabelFit fit = fit_ordinary(first_indices(samples.size()));
  const std::optional<CollapseEdge> collapse = find_gap(label, as_values(samples.targets));
  if (!collapse) return fit;
  // With no direction, the rows beyond the gap may be the best ones.
  keep_failed = keep_failed || !label.likely_direction();
  std::vector<bool> collapsed;
  for (const double value : samples.targets) collapsed.push_back(collapse->holds(value));
  // A large cluster that the others predict is an ordinary effect, such as that of a resolution.
  const bool foreseen = is_foreseen(fit, *collapse, samples.targets);
  if (foreseen && (label.is_timing() || 4 * std::ranges::count(collapsed, true) > samples.size())) return fit;

  ChanceTrees chance =
      fit_chance_trees(blocks, samples.features, collapsed, label.is_timing() ? log_odds_for_times : 0, seed);
  if (!chance.found_region) chance.prone = {};
  const Vector chances = chance.prone.predict(samples.features).mean;
  Indices kept;
  for (Eigen::Index row = 0; row < samples.size(); ++row) {
    // A collapse that is likelier than not is part of its architecture's usual label.
    if (!collapsed[row] || keep_failed || foreseen || chances[row] > 0.5) kept.push_back(row);
  }
  if (kept.size() < fewest_rows_to_fit) return fit;
  if (kept.size() < samples.size()) {
    fit = fit_ordinary(kept);
    reindex_to_all_rows(fit, kept, samples);
  }
  if (std::ranges::any_of(kept, [&](std::size_t row) { return collapsed[row]; })) make_cliff(fit.model.warp, *collapse);
  fit.model.collapse_trees = std::move(chance.prone);
  fit.model.collapse = {std::clamp(collapse->edge, -Warp::unbounded, Warp::unbounded), collapse->upward};
  return fit;
}

}  // namespace archcast::gp
