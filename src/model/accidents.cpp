#include "model/failures.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>

#include "core/random.hpp"
#include "core/text.hpp"
#include "gp/ridge.hpp"
#include "model/structure_features.hpp"

namespace archcast::model {
namespace {

/// A centre and a deviation that up to half the values cannot move far.
struct RobustSpread {
  double median;
  double deviation;

  explicit RobustSpread(std::vector<double> values) : median(quantile(values, 0.5)) {
    for (double& value : values) value = std::abs(value - median);
    deviation = 1.4826 * quantile(std::move(values), 0.5);
  }
};

/// Tells failed labels from true ones in one context, by a sample of its learned rows.
class FailureScreen {
 public:
  static constexpr std::size_t fewest_rows = 10;

  /// `values` are the labels of all the dataset's rows, as logarithms if `logarithmic`.
  FailureScreen(const data::Dataset& dataset, const std::vector<double>& values, Indices learned, bool logarithmic,
                bool percent)
      : dataset_(dataset),
        values_(values),
        sample_(sample_of(std::move(learned))),
        overall_(values_of(sample_)),
        least_gap_(logarithmic ? std::log(2.5) : (percent ? least_points() : 0)) {}

  /// Those of `rows` whose labels have failed.
  Indices failures_among(Indices rows) {
    std::erase_if(rows, [&](std::size_t row) { return !is_far_from_most(values_[row]); });
    if (rows.empty()) return rows;
    learn_from_sample();
    std::erase_if(rows, [&](std::size_t row) { return !has_failed(row); });
    return rows;
  }

 private:
  /// An odd architecture can truly lose ten points. A smaller gap counts only among enough labels that lie close
  /// together.
  double least_points() const {
    constexpr double points = 15;
    constexpr std::size_t enough_rows = 40;
    return sample_.size() < enough_rows ? points : std::min(points, 6 * overall_.deviation);
  }

  static Indices sample_of(Indices rows) {
    constexpr std::size_t most_rows = 2000;
    Rng(0).shuffle(rows);
    rows.resize(std::min(rows.size(), most_rows));
    std::ranges::sort(rows);
    return rows;
  }

  std::vector<double> values_of(const Indices& rows) const {
    std::vector<double> values;
    for (const std::size_t row : rows) values.push_back(values_[row]);
    return values;
  }

  bool is_far_from_most(double value) const {
    return overall_.deviation > 0 && std::abs(value - overall_.median) > 3.5 * overall_.deviation;
  }

  /// Ranks are learned, and not the labels themselves, so that the failures cannot spoil the fit.
  void learn_from_sample() {
    structure_.emplace(dataset_.space, dataset_.space->feature_tables());
    std::vector<space::Architecture> architectures;
    for (const std::size_t row : sample_) architectures.push_back(dataset_.subjects[row].architecture);
    const gp::RidgeDesign design(structure_->compute(architectures).cast<double>());
    const std::vector<double> values = values_of(sample_);
    std::vector<double> sorted = values;
    std::ranges::sort(sorted);
    std::vector<double> ranks;
    std::vector<double> far;
    for (const double value : values) {
      ranks.push_back(std::ranges::lower_bound(sorted, value) - sorted.begin());
      far.push_back(is_far_from_most(value) ? 1 : 0);
    }
    rank_ = design.fit(ranks);
    chance_far_ = design.fit(far);
    share_far_ = mean(far);
    for (std::size_t at = 0; at < values.size(); ++at) by_predicted_rank_.emplace_back(rank_.left_out[at], values[at]);
    std::ranges::sort(by_predicted_rank_);
  }

  /// A row of the sample is predicted by the others.
  double predict(const gp::Ridge& ridge, std::size_t row) const {
    const auto own = std::ranges::lower_bound(sample_, row);
    if (own != sample_.end() && *own == row) return ridge.left_out[own - sample_.begin()];
    const gp::FeatureMatrix features = structure_->compute({&dataset_.subjects[row].architecture, 1});
    return ridge.predict(gp::as_values(features.row(0).cast<double>()));
  }

  bool has_failed(std::size_t row) const {
    // Structure explains a failure if it makes that likely, and far likelier than for the usual row.
    if (predict(chance_far_, row) > std::max(0.3, 2 * share_far_)) return false;

    // Its neighbours are the rows whose predicted ranks are nearest to its own.
    const std::ptrdiff_t count = std::ssize(by_predicted_rank_);
    const std::ptrdiff_t window = std::min(count, std::clamp<std::ptrdiff_t>(count / 8, 15, 60));
    const std::ptrdiff_t place =
        std::ranges::lower_bound(by_predicted_rank_, std::pair(predict(rank_, row), values_[row])) -
        by_predicted_rank_.begin();
    const std::ptrdiff_t first = std::clamp<std::ptrdiff_t>(place - (window / 2), 0, count - window);
    std::vector<double> neighbours;
    for (std::ptrdiff_t at = first; at < first + window; ++at) neighbours.push_back(by_predicted_rank_[at].second);
    const RobustSpread local(neighbours);

    const double gap = values_[row] - local.median;
    const double deviations = std::abs(gap) / std::max(local.deviation, 0.2 * overall_.deviation);
    // An architecture that is expected to be among the most extreme needs a far larger gap.
    const bool expected = (gap < 0 ? place : count - 1 - place) < window / 2;
    return std::abs(gap) > least_gap_ && deviations > (expected ? 25 : 8);
  }

  const data::Dataset& dataset_;
  const std::vector<double>& values_;
  Indices sample_;
  RobustSpread overall_;
  double least_gap_;
  std::optional<StructureFeatures> structure_;
  gp::Ridge rank_, chance_far_;
  double share_far_ = 0;
  std::vector<std::pair<double, double>> by_predicted_rank_;  ///< The sample's predicted ranks, each with its label.
};

Indices failed_rows(const data::Dataset& dataset, std::size_t label) {
  const data::LabelSpec& spec = dataset.labels[label];
  std::vector<double> values = dataset.values[label];
  const bool logarithmic = !spec.is_percent() &&
                           std::ranges::none_of(values, [](double value) { return value <= 0; }) &&
                           (spec.transform == data::Transform::log || spec.better == data::Better::lower);
  if (logarithmic) std::ranges::transform(values, values.begin(), [](double value) { return std::log(value); });

  struct Rows {
    Indices all, learned;
  };
  std::map<std::string, Rows> contexts;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const data::Part part = dataset.split.parts[row];
    if (std::isnan(values[row]) || part == data::Part::unused) continue;
    Rows& rows = contexts[dataset.subjects[row].context.name(spec.per)];
    rows.all.push_back(row);
    if (part != data::Part::test) rows.learned.push_back(row);
  }
  Indices failed;
  for (const auto& [name, rows] : contexts) {
    if (rows.learned.size() < FailureScreen::fewest_rows) continue;
    std::ranges::copy(
        FailureScreen(dataset, values, rows.learned, logarithmic, spec.is_percent()).failures_among(rows.all),
        std::back_inserter(failed));
  }
  std::ranges::sort(failed);
  return failed;
}

void warn_of_failures(const data::Dataset& dataset, std::size_t label, const Indices& rows, const Runner& runner) {
  constexpr std::size_t most_named = 100;
  std::string named;
  for (const std::size_t row : rows | std::views::take(most_named))
    named +=
        fmt::format("\n  {}: {:g}{}", dataset.place(row), dataset.values[label][row],
                    dataset.split.parts[row] == data::Part::test ? " (a test row, which stays in the figures)" : "");
  if (rows.size() > most_named) named += fmt::format("\n  and {} more", rows.size() - most_named);
  runner.warn(
      "{} is far from that of similar architectures in {}. They look like failed runs, and are not learned from. Leave "
      "such cells blank, or set data.keep_failed if they are true:{}",
      dataset.labels[label].name, count_of(rows.size(), "row"), named);
}

/// A time-out that is recorded as its limit is near the true labels, so only the ties give it away.
void warn_of_cap(const data::Dataset& dataset, std::size_t label, const Runner& runner) {
  if (dataset.labels[label].name != data::latency_label) return;
  std::map<std::string, std::vector<double>> contexts;
  for (std::size_t row = 0; row < dataset.subjects.size(); ++row) {
    const double value = dataset.values[label][row];
    if (!std::isnan(value) && dataset.split.parts[row] != data::Part::test)
      contexts[dataset.subjects[row].context.hardware].push_back(value);
  }
  for (auto& [hardware, values] : contexts) {
    std::ranges::sort(values);
    const double most = values.back();
    const std::size_t ties = std::ranges::count(values, most);
    const std::size_t distinct = std::ranges::unique(values).begin() - values.begin();
    if (ties >= 5 && 20 * ties >= values.size() && 2 * distinct > values.size() - ties)
      runner.warn(
          "{}: {} have the same, largest {}, {:g}. If that is a time limit, slow networks will be predicted too fast; "
          "leave those cells blank",
          dataset.name, count_of(ties, "row"), data::latency_label, most);
  }
}

}  // namespace

std::vector<FailedLabel> set_failures_aside(data::Dataset& dataset, const Runner& runner) {
  std::vector<FailedLabel> failures;
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    // The latency of ONNX files spans orders of magnitude, so its own fit looks for failures, by each file's costs.
    const bool left_to_fit = dataset.space->has_files() && dataset.labels[label].name == data::latency_label;
    const Indices rows =
        left_to_fit || dataset.labels[label].name == data::failure_label ? Indices() : failed_rows(dataset, label);
    if (!rows.empty()) warn_of_failures(dataset, label, rows, runner);
    for (const std::size_t row : rows) {
      failures.push_back({row, dataset.labels[label].name, dataset.values[label][row]});
      if (dataset.split.parts[row] != data::Part::test) dataset.values[label][row] = unmeasured;
    }
    warn_of_cap(dataset, label, runner);
  }
  return failures;
}

}  // namespace archcast::model
