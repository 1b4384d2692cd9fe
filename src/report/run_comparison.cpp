#include "report/run_comparison.hpp"

#include <cmath>

namespace archcast::report {

Assessment assess_comparison(const std::string& name, const eval::PairedComparison& comparison,
                             const std::string& first, const std::string& second) {
  using eval::Winner;
  const auto name_of = [&](Winner winner) { return winner == Winner::first ? first : second; };
  const auto in_words = [&](const eval::MetricDifference& gap, std::string_view metric, std::string_view unit) {
    std::string text = fmt::format("{0} is {2}{1} for {3}, and {4}{1} for {5}.", metric, unit,
                                   format_for_prose(gap.first, 3), first, format_for_prose(gap.second, 3), second);
    if (std::isnan(gap.low)) return text;
    return text + fmt::format(" The 95% interval of the first less the second is {} to {}, so {}.",
                              format_for_prose(gap.low), format_for_prose(gap.high),
                              gap.winner() == Winner::neither ? "it could be chance" : "it is more than chance");
  };

  std::string answer = "Neither is better by more than chance.";
  if (std::isnan(comparison.error.low)) {
    answer = "The rows are too few to tell.";
  } else if (comparison.winner() != Winner::neither) {
    answer = name_of(comparison.winner()) + " is better, by more than chance.";
  } else if (comparison.ranking.winner() != Winner::neither) {
    answer = fmt::format("{} ranks better, but {} has the smaller error.", name_of(comparison.ranking.winner()),
                         name_of(comparison.error.winner()));
  }
  return {fmt::format("{}, compared on {}", name, count_of(comparison.rows, "row")),
          {{"Verdict", answer},
           {"Ranking", in_words(comparison.ranking, "Kendall τ", "")},
           {"Error", in_words(comparison.error, "The mean error", comparison.relative_error ? "%" : "")}}};
}

}  // namespace archcast::report
