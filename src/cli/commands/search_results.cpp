#include "cli/commands/search_results.hpp"

#include <algorithm>

namespace archcast::cli {

std::string estimate_text(const search::Quantity& quantity, const data::Estimate& estimate) {
  if (quantity.exact) return report::figure(estimate.value / shown_unit(quantity));
  return fmt::format("{} ({} to {}{})", report::figure(estimate.value), report::figure(estimate.low),
                     report::figure(estimate.high), estimate.outside ? ", outside" : "");
}

report::Grid result_grid(const search::Problem& problem, const api::Candidates& results,
                         const api::Verification& verified, bool with_architectures) {
  const space::Space& space = *problem.space;
  constexpr int most_variables = 10;  // More would not fit a terminal.
  const bool shows_columns = !with_architectures && !space.columns().empty() && space.nodes() <= most_variables;

  report::Grid grid{{"rank"}};
  if (!verified.results.empty()) grid.front().emplace_back("measured ms");
  if (shows_columns) std::ranges::copy(space.headers(), std::back_inserter(grid.front()));
  if (space.has_resolution()) grid.front().emplace_back(space::resolution_variable);
  for (const search::Quantity& quantity : problem.quantities)
    grid.front().push_back(shown_name(quantity) + (quantity.exact ? "" : " (90% interval)"));
  if (with_architectures) grid.front().emplace_back("arch");

  for (std::size_t rank = 0; rank < results.size(); ++rank) {
    const space::Architecture& architecture = results[rank]->architecture;
    Strings& row = grid.emplace_back(Strings{std::to_string(rank + 1)});
    if (!verified.results.empty()) row.push_back(report::figure(verified.results[rank].latency_ms));
    if (shows_columns) std::ranges::copy(texts_of(space.cells(architecture)), std::back_inserter(row));
    if (space.has_resolution()) row.push_back(std::to_string(space.resolution(architecture.numbers)));
    for (std::size_t at = 0; at < problem.quantities.size(); ++at)
      row.push_back(estimate_text(problem.quantities[at], results[rank]->estimates[at]));
    if (with_architectures)
      row.push_back(architecture.graph ? architecture.graph->file.filename().string() : space.spell(architecture));
  }
  return grid;
}

std::string describe_verification(const api::Verification& verified) {
  std::string text = fmt::format(
      "Timed {}{}.", count_of(verified.timed, "result"),
      verified.broke_the_limit == 0 ? "" : fmt::format(", of which {} broke the limit", verified.broke_the_limit));
  if (!std::isnan(verified.usual_ratio))
    text += fmt::format(" They took {:.2f} times their predicted latency, at the median.", verified.usual_ratio);
  return text;
}

}  // namespace archcast::cli
