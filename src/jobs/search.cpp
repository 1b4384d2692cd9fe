#include "jobs/search.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/csv.hpp"
#include "jobs/predict.hpp"
#include "jobs/search_problem.hpp"
#include "report/page.hpp"

namespace archcast {
namespace {

using Candidates = std::vector<const Candidate*>;

void run_method(SearchMethod method, PosedSearch& posed, Archive& archive, const SearchOptions& options) {
  const auto budget = [&](std::size_t usual) {
    return options.budget > 0 ? options.budget : std::max<std::size_t>(usual, 4L * options.count);
  };
  if (method == SearchMethod::evolution) return search_by_evolution(archive, budget(8000), options.seed);
  if (method == SearchMethod::random) return search_randomly(archive, budget(8000), options.seed);
  if (!posed.generator)
    fail("--method diffusion needs a score model, and no run has one; train configs/score.yaml, and name that run too");
  search_by_diffusion(archive, *posed.generator, options.diffusion, budget(1536), options.seed);
  if (archive.candidates().empty())
    fail("no sample of the score model is a valid architecture; train it for more steps, or use --method evolution");
}

std::string in_words(const Problem& problem, const Limit& limit) {
  const bool interval = limit.cautious && problem.quantities[limit.quantity].predictor != nullptr;
  return fmt::format("{}{} {} {}", problem.quantities[limit.quantity].name,
                     !interval ? "" : (limit.upper ? "_hi" : "_lo"), limit.upper ? "≤" : "≥", limit.bound);
}

[[noreturn]] void explain_failure(const Archive& archive, SearchMethod method) {
  Strings lines;
  for (const Limit& limit : archive.problem().limits) {
    const auto nearest = std::ranges::min_element(
        archive.candidates(), {}, [&](const Candidate& one) { return limit.excess(one.estimates[limit.quantity]); });
    lines.push_back(fmt::format(
        "{} (the {} value found is {})", in_words(archive.problem(), limit), limit.upper ? "smallest" : "largest",
        format_number(limit.value(nearest->estimates[limit.quantity]),
                      archive.problem().quantities[limit.quantity].predictor != nullptr ? 6 : 0)));
  }
  fail("none of the {} looked at meets {}{}{}", count_of(archive.candidates().size(), "architecture"),
       listing(lines, "and"), lines.size() > 1 ? " together" : "",
       method == SearchMethod::evolution ? "" : "; --method evolution reaches further");
}

Table tabulate(const Problem& problem, const Candidates& results) {
  const Space& space = *problem.space;
  Table table({"arch"});
  for (const Candidate* result : results) table.add_row({space.format(result->architecture.ops)});
  const auto add = [&](const std::string& header, const auto& cell) {
    Strings cells;
    for (const Candidate* result : results) cells.push_back(cell(*result));
    if (!cells.front().empty()) table.set_column(header, std::move(cells));
  };
  if (space.has_resolution())
    add("resolution", [](const Candidate& one) { return std::to_string(one.architecture.resolution); });
  for (std::size_t at = 0; at < problem.quantities.size(); ++at) {
    const Quantity& quantity = problem.quantities[at];
    if (quantity.predictor == nullptr) {
      add(quantity.name, [&](const Candidate& one) { return fmt::format("{:.0f}", one.estimates[at].value); });
      continue;
    }
    for (const auto& [ending, member] :
         {std::pair{"_pred", &Estimate::value}, {"_lo", &Estimate::low}, {"_hi", &Estimate::high}})
      add(quantity.name + ending, [&](const Candidate& one) { return format_number(one.estimates[at].*member, 7); });
  }
  add("subnet", [&](const Candidate& one) { return space.subnet_arguments(one.architecture); });
  return table;
}

/// For people: short figures, with each interval beside its prediction.
Grid summarise(const Problem& problem, const Candidates& results, bool with_architectures) {
  Grid grid{{"rank"}};
  if (problem.space->has_resolution()) grid.front().emplace_back("resolution");
  for (const Quantity& quantity : problem.quantities)
    grid.front().push_back(quantity.name + (quantity.predictor != nullptr ? " (90% interval)" : " (M)"));
  if (with_architectures) grid.front().emplace_back("arch");
  for (const Candidate* result : results) {
    Strings& row = grid.emplace_back(Strings{std::to_string(grid.size())});
    if (problem.space->has_resolution()) row.push_back(std::to_string(result->architecture.resolution));
    for (std::size_t at = 0; at < problem.quantities.size(); ++at) {
      const Estimate& estimate = result->estimates[at];
      row.push_back(
          problem.quantities[at].predictor == nullptr
              ? figure(estimate.value / 1e6)
              : fmt::format("{} ({} to {})", figure(estimate.value), figure(estimate.low), figure(estimate.high)));
    }
    if (with_architectures) row.push_back(problem.space->format(result->architecture.ops));
  }
  return grid;
}

/// The goal against the second goal, or else against what is limited, or else against any other quantity.
Chart plot_front(const Archive& archive, const Candidates& results) {
  const Problem& problem = archive.problem();
  const Goal goal = problem.goals.front();
  std::vector<Goal> others{problem.goals.back()};
  for (const Limit& limit : problem.limits) others.push_back({limit.quantity, !limit.upper});
  for (std::size_t at = 0; at < problem.quantities.size(); ++at)
    others.push_back({at, problem.quantities[at].better == Better::higher});
  std::erase_if(others, [&](const Goal& other) { return other.quantity == goal.quantity; });
  const auto series = [&](const char* name, const Candidates& candidates, bool line) {
    Series result{.name = name, .line = line};
    for (const Candidate* one : candidates) {
      result.x.push_back(others.empty() ? one - archive.candidates().data()
                                        : one->estimates[others.front().quantity].value);
      result.y.push_back(one->estimates[goal.quantity].value);
    }
    return result;
  };
  Candidates all;
  for (const Candidate& candidate : archive.candidates()) all.push_back(&candidate);
  Chart chart{.title = "Predictions",
              .x_label = others.empty() ? "order of discovery" : problem.quantities[others.front().quantity].name,
              .y_label = problem.quantities[goal.quantity].name,
              .series = {series("looked at", all, false), series("results", results, false)}};
  if (!others.empty()) chart.series.push_back(series("front", archive.front(goal, others.front()), true));
  return chart;
}

}  // namespace

std::optional<double> parse_bound(std::string_view text) {
  const auto power =
      text.empty() ? std::string_view::npos : std::string_view("kMG").find(text.back() == 'K' ? 'k' : text.back());
  if (power == std::string_view::npos) return parse_number(text);
  const auto value = parse_number(text.substr(0, text.size() - 1));
  return value ? std::optional(*value * std::pow(1000, power + 1)) : std::nullopt;
}

Outcome search(const SearchOptions& options) {
  const Path page_file = Path(options.out).replace_extension(".html");
  if (page_file == options.out)
    fail("{}: -o names the CSV file, and the page is written beside it", options.out.string());
  for (const Path& run : options.runs) {
    check_not_input(options.out, run);
    check_not_input(page_file, run);
  }
  PosedSearch posed(options);
  const Problem& problem = posed.problem;
  const SearchMethod method = options.method != SearchMethod::automatic
                                  ? options.method
                                  : (posed.generator ? SearchMethod::diffusion : SearchMethod::evolution);
  Archive archive(problem);
  run_method(method, posed, archive, options);
  const Candidates results = archive.best(options.count);
  if (results.empty()) explain_failure(archive, method);
  if (results.size() < options.count && problem.goals.size() == 1)
    warn("only {} of the architectures looked at meet the limits", results.size());

  Strings limits;
  for (const Limit& limit : problem.limits) limits.push_back(in_words(problem, limit));
  const std::string_view method_name = search_method_names[static_cast<int>(method)];
  const std::string title =
      fmt::format("The {} {}{}{}", problem.goals.front().maximise ? "highest" : "lowest",
                  problem.quantities[problem.goals.front().quantity].name,
                  problem.goals.size() > 1 ? " for each " + problem.quantities[problem.goals.back().quantity].name : "",
                  limits.empty() ? "" : " with " + listing(limits, "and"));
  const std::string effort = fmt::format("{} looked at, by {}", count_of(archive.candidates().size(), "architecture"),
                                         method == SearchMethod::random ? "random search" : method_name);
  Page page(title);
  page.paragraph(effort + ". Labels are predictions: measure a result before you rely on it.");
  page.chart(plot_front(archive, results));
  page.table(summarise(problem, results, true));
  write_csv(options.out, tabulate(problem, results));
  write_file(page_file, page.html());

  const Candidates shown(results.begin(), results.begin() + std::min<std::ptrdiff_t>(std::ssize(results), 10));
  return {fmt::format("{}: {}\n{}Wrote {} to {}, and a plot to {}\n", title, effort,
                      render_text(summarise(problem, shown, false)), count_of(results.size(), "architecture"),
                      options.out.string(), page_file.string()),
          {{"out", options.out.string()},
           {"page", page_file.string()},
           {"rows", results.size()},
           {"method", method_name},
           {"looked_at", archive.candidates().size()}}};
}

}  // namespace archcast
