#include "report/assessment.hpp"

#include <algorithm>
#include <cmath>

#include "core/files.hpp"

namespace archcast::report {
namespace {

using eval::Metric, eval::Winner;

/// Kendall's τ as the share of pairs that are put in the right order.
std::string share_in_order(double tau) {
  if (std::isnan(tau)) return "unknown";
  const double percent = 50 * (1 + tau);
  return fmt::format("{:.{}f}%", percent, percent > 98.5 && percent < 100 ? 1 : 0);
}

std::string_view error_unit(const eval::HeldOut& rows) {
  if (rows.logarithmic) return "%";
  return rows.label == data::accuracy_label ? " points" : "";
}

bool ranks_within_groups(const eval::Evaluation& evaluation) {
  return evaluation.within && !std::isnan(evaluation.within->model.of(Metric::kendall));
}

/// The figures that matter for choosing a network: those within a task or hardware, where there are any.
const eval::Comparison& for_ranking(const eval::Evaluation& evaluation) {
  return evaluation.within && ranks_within_groups(evaluation) ? *evaluation.within : evaluation.overall;
}

std::string_view grade_of(double tau) {
  if (tau >= 0.85) return "Very good";
  if (tau >= 0.6) return "Good";
  return tau >= 0.35 ? "Fair" : "Poor";
}

std::string on_ranking(const eval::Evaluation& evaluation) {
  const eval::HeldOut& rows = evaluation.rows;
  const eval::Scores& scores = for_ranking(evaluation).model;
  const double tau = scores.of(Metric::kendall);
  if (std::isnan(tau))
    return "Unknown. It takes three held-out rows whose labels differ, and predictions that differ too.";

  const bool within = ranks_within_groups(evaluation);
  std::string text = fmt::format(
      "{}. Of two {}{}, it picks the better one {} of the time (Kendall τ {:.2f}, Spearman {:.2f}).",
      rows.model.size() < model::fewest_rows_to_judge ? "Only a rough figure, from so few rows" : grade_of(tau),
      rows.kind == "labels" ? "architectures" : replace_all(rows.kind, "_", " "),
      within ? " on the same " + rows.context : "", share_in_order(tau), tau, scores.of(Metric::spearman));
  if (evaluation.within && !within)
    text += fmt::format(" No {0} has three held-out rows, so this mixes them. Within one {0} it will rank less well.",
                        rows.context);
  return text;
}

std::string on_error(const eval::HeldOut& rows) {
  std::vector<double> errors;
  for (std::size_t row = 0; row < rows.model.size(); ++row) {
    const double truth = rows.model.measured[row];
    const double error = std::abs(rows.model.predicted[row] - truth);
    if (!rows.logarithmic || truth != 0) errors.push_back(rows.logarithmic ? 100 * error / std::abs(truth) : error);
  }
  constexpr std::size_t fewest_for_a_tenth = 10;
  const bool has_tenth = errors.size() >= fewest_for_a_tenth;
  return fmt::format("{1}{0}: half of its predictions are closer than that, and {2} are within {3}{0}.",
                     error_unit(rows), format_for_prose(quantile(errors, 0.5)), has_tenth ? "nine in ten" : "all",
                     format_for_prose(quantile(errors, has_tenth ? 0.9 : 1)));
}

std::string baseline_in_words(const std::string& name) {
  const std::map<std::string, std::string> meanings{{"macs", "a line in MACs"},
                                                    {"ridge", "a linear model"},
                                                    {"costs", "a line in three costs"},
                                                    {"classes_macs", "a line in MACs and the number of classes"},
                                                    {"sum", "the plain sum of the layers"}};
  return meanings.contains(name) ? meanings.at(name) : name;
}

std::string_view unless_clear(const eval::MetricDifference& gap) {
  return gap.winner() == Winner::neither ? ", a gap that could be chance" : "";
}

/// Sets the model beside the baseline that ranks best, and beside the one that errs least.
std::string on_baselines(const eval::Evaluation& evaluation) {
  const eval::HeldOut& rows = evaluation.rows;
  if (rows.baselines.empty()) return "None was compared, since that takes held-out rows and a run's training rows.";
  const auto best_by = [](const eval::Comparison& comparison, Metric metric, double sign) {
    return std::ranges::max_element(comparison.baselines, {},
                                    [&](const auto& baseline) {
                                      return std::isnan(baseline.second.of(metric)) ? -INFINITY
                                                                                    : sign * baseline.second.of(metric);
                                    })
        ->first;
  };
  const std::string ranker = best_by(for_ranking(evaluation), Metric::kendall, 1);
  const std::string closest = best_by(evaluation.overall, rows.logarithmic ? Metric::mape : Metric::mae, -1);
  eval::PairedComparison best = eval::compare_predictions(rows, rows.baselines.at(ranker), 0);
  if (closest != ranker) best.error = eval::compare_predictions(rows, rows.baselines.at(closest), 0).error;

  std::string text = "It does not clearly beat them.";
  if (std::isnan(best.error.low)) text = "Too few rows to tell.";
  if (best.winner() != Winner::neither)
    text = best.winner() == Winner::first ? "It beats them." : "A baseline does better.";
  if (!std::isnan(best.ranking.second))
    text += fmt::format(" The best at ranking, {}, picks right {} of the time{}.", baseline_in_words(ranker),
                        share_in_order(best.ranking.second), unless_clear(best.ranking));
  return text + fmt::format(" The model's mean error is {1}{0}, against {2}{0} for {3}{4}.", error_unit(rows),
                            format_for_prose(best.error.first), format_for_prose(best.error.second),
                            baseline_in_words(closest), unless_clear(best.error));
}

/// Such as "resolution from 160 to 224", for the numbers and the MACs. A range holds for every task and hardware.
Strings ranges_seen(const model::Predictor& predictor, const std::string& label) {
  std::vector<model::Range> shared;
  for (const model::Output* output : predictor.outputs_of(label)) {
    for (const model::Range& range : output->support->ranges) {
      if (range.of != model::Range::Of::number && range.name != "MACs") continue;
      const auto found = std::ranges::find(shared, range.name, &model::Range::name);
      model::Range& own = found != shared.end() ? *found : shared.emplace_back(range);
      own.seen_least = std::max(own.seen_least, range.seen_least);
      own.seen_most = std::min(own.seen_most, range.seen_most);
    }
  }
  Strings phrases;
  for (const model::Range& range : shared) {
    const auto spell = [&](double stored) {
      const double value = range.logarithmic ? std::exp(stored) : stored;
      return range.name == "MACs" ? format_for_prose(value / 1e6) + 'M' : format_number(value, 3);
    };
    if (range.seen_least > range.seen_most) continue;
    phrases.push_back(
        spell(range.seen_least) == spell(range.seen_most)
            ? fmt::format("{} {}", range.name, spell(range.seen_least))
            : fmt::format("{} from {} to {}", range.name, spell(range.seen_least), spell(range.seen_most)));
  }
  return phrases;
}

/// Blank unless one task or hardware is ranked clearly worse than the others.
std::string on_weakest_group(const eval::Evaluation& evaluation) {
  constexpr double clear_gap = 0.1;
  constexpr std::size_t most_groups = 24;  // Among more, one would stand out by chance.
  if (evaluation.groups.size() > most_groups) return {};
  const double usual = for_ranking(evaluation).model.of(Metric::kendall);
  double least = usual - clear_gap;
  std::string text;
  for (const auto& [name, group] : evaluation.groups) {
    const bool is_clear =
        group.rows >= eval::fewest_rows_for_coverage && group.range && group.range->high.of(Metric::kendall) < usual;
    if (!is_clear || !(group.model.of(Metric::kendall) < least)) continue;
    least = group.model.of(Metric::kendall);
    text =
        fmt::format(" It is weakest on the {} {}, where it picks right {} of the time.", evaluation.rows.context,
                    excerpt(Path(name).is_absolute() ? Path(name).filename().string() : name), share_in_order(least));
  }
  return text;
}

std::string on_trust(const eval::Evaluation& evaluation, const model::Predictor& predictor) {
  const eval::Comparison& overall = evaluation.overall;
  const Strings ranges = evaluation.rows.kind == "labels" ? ranges_seen(predictor, evaluation.rows.label) : Strings();
  const bool has_several = !ranges.empty() && predictor.outputs_of(evaluation.rows.label).size() > 1;
  std::string text =
      fmt::format("Trust it for rows like those that it learned from{}. {} are marked as outside",
                  ranges.empty() ? "" : ", with " + listing(ranges, "and"),
                  has_several ? fmt::format("Each {} may have seen more, and rows beyond that", evaluation.rows.context)
                              : "Others");
  text += overall.outside == 0 ? "." : fmt::format(", like {} of these.", overall.outside);

  if (overall.rows < eval::fewest_rows_for_coverage) return text + " The rows are too few to check its intervals.";
  const double coverage = overall.model.of(Metric::coverage);
  const bool too_narrow = overall.range && overall.range->high.of(Metric::coverage) < 0.9 && coverage < 0.87;
  return text +
         fmt::format(" Its 90% intervals hold {:.0f}% of these rows{}.", 100 * coverage,
                     too_narrow ? ", so they are too narrow" : "") +
         on_weakest_group(evaluation);
}

std::string on_more_labels(const eval::LabelGain& gain, const eval::HeldOut& rows) {
  const eval::PairedComparison& comparison = gain.comparison;
  // The gain is small only if even the far ends of its intervals are.
  const bool is_small = -comparison.error.low < 0.1 * comparison.error.second && comparison.ranking.high < 0.03;
  std::string_view answer = is_small && !gain.network_kept ? "Would help little." : "These rows cannot tell.";
  if (comparison.winner() == Winner::first) answer = is_small ? "Would help a little." : "Would likely help.";
  std::string text =
      fmt::format("{1} With {2} labels its mean error is {3}{0}, and with all {4} it is {5}{0}.", error_unit(rows),
                  answer, gain.fewer_labels, format_for_prose(comparison.error.second, 3), gain.all_labels,
                  format_for_prose(comparison.error.first, 3));
  const std::string before = share_in_order(comparison.ranking.second);
  const std::string after = share_in_order(comparison.ranking.first);
  if (before != after) text += fmt::format(" Its right picks go from {} to {}.", before, after);
  if (gain.network_kept) text += " Both fits share one graph encoder, so the true gain may be larger.";
  return text;
}

}  // namespace

std::string name_of_rows(const std::string& label, const std::string& kind) {
  return kind == "labels" ? label : label + " of " + replace_all(kind, "_", " ");
}

std::vector<Assessment> assess(const std::vector<eval::Evaluation>& evaluations, const model::Predictor& predictor,
                               const std::map<std::string, eval::LabelGain>& gains) {
  std::vector<Assessment> assessments;
  for (const eval::Evaluation& evaluation : evaluations) {
    const eval::HeldOut& rows = evaluation.rows;
    // The chance of failure is judged against labels of 0 and 1, which these words do not fit.
    if (rows.label == data::failure_label) continue;
    const auto gain = gains.find(rows.label);
    Findings findings{{"Ranking", on_ranking(evaluation)},
                      {"Usual error", on_error(rows)},
                      {"Baselines", on_baselines(evaluation)},
                      {"Where it holds", on_trust(evaluation, predictor)}};
    if (gain != gains.end()) findings.push_back({"More labels", on_more_labels(gain->second, rows)});
    const std::string context = evaluation.groups.size() == 1 ? " on " + evaluation.groups.begin()->first : "";
    assessments.push_back({fmt::format("{}{}, judged on {}", name_of_rows(rows.label, rows.kind), context,
                                       count_of(rows.model.size(), "row")),
                           std::move(findings)});
  }
  return assessments;
}

std::string render_text(const std::vector<Assessment>& assessments) {
  std::string text;
  for (const auto& [title, findings] : assessments) text += title + '\n' + render_text(findings) + '\n';
  return text;
}

}  // namespace archcast::report
