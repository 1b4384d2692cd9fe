#include "cli/commands/search.hpp"

#include <algorithm>

#include "cli/commands/run_arguments.hpp"
#include "cli/commands/search_results.hpp"
#include "cli/output.hpp"
#include "cli/signals.hpp"
#include "core/error.hpp"

namespace archcast::cli {

Outcome search_runs(const SearchArguments& options) {
  const bool has_page = !is_standard_output(options.out);
  for (const Path& run : options.runs) check_not_input(options.out, run, options.aim.candidates.path());
  const LoadedRuns loaded(options.runs, api::Run::load_model, options.runner);
  // Timing may start commands and write temporary files, which a signal must not leave behind.
  std::optional<StopGuard> guard;
  if (!options.runtime.name.empty()) guard.emplace();
  const api::FinishedSearch done = api::search_and_verify(loaded.runs(), options);
  const auto& [archive, method, best] = done.found;
  const search::Problem& problem = archive.problem();
  const api::Candidates results = done.results();
  const api::Verification verified = done.verified.value_or(api::Verification());

  Strings limits;
  for (const search::Limit& limit : problem.limits) limits.push_back(search::describe_limit(problem, limit));
  const std::string_view method_name =
      options.aim.candidates.empty() ? search::search_method_names[static_cast<int>(method)] : "candidates";
  const std::string title = api::describe_aim(*problem.space, done.options, limits);
  const std::string how = fmt::format(
      "by {}", method == search::SearchMethod::random
                   ? "random search"
                   : (method == search::SearchMethod::hybrid ? "evolution from diffusion's samples" : method_name));
  const std::string effort =
      fmt::format("{} looked at, {}", count_of(archive.candidates().size(), "architecture"),
                  options.aim.candidates.empty() ? how : "from " + options.aim.candidates.path().filename().string());
  write_table(options.out, done.table);
  const Path page_file =
      has_page ? write_beside(options.out, ".html", render_search_page(done, title, effort)) : Path();

  const api::Candidates shown(results.begin(), results.begin() + std::min<std::ptrdiff_t>(std::ssize(results), 10));
  return {fmt::format("{}: {}\n{}Wrote {} to {}{}\n", title, effort,
                      report::render_text(result_grid(problem, shown, verified, false)) +
                          (!done.verified ? "" : describe_verification(verified) + '\n'),
                      count_of(results.size(), "architecture"), output_name(options.out),
                      has_page ? ", and a plot to " + page_file.string() : ""),
          {{"out", options.out.string()},
           {"page", has_page ? Json(page_file.string()) : Json()},
           {"rows", results.size()},
           {"method", method_name},
           {"looked_at", archive.candidates().size()},
           {"timed", verified.timed}}};
}

}  // namespace archcast::cli
