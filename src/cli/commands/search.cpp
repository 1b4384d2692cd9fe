#include <algorithm>

#include "api/search/searching.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_arguments.hpp"
#include "cli/commands/search_results.hpp"
#include "cli/signals.hpp"
#include "core/error.hpp"

namespace archcast::cli {
namespace {

struct SearchArguments : api::SearchRequest {
  Paths runs;  ///< Run folders, model files, exports, or folders of exports.
};

/// Writes the best architectures first, and a page with a plot of the front beside them.
Outcome search_runs(const SearchArguments& options) {
  const bool has_page = !is_standard_output(options.out);
  for (const Path& run : options.runs) check_not_input(options.out, run, options.aim.candidates.path());
  const LoadedRuns loaded(options.runs, api::Run::load_model, options.runner);
  // Timing may start commands and write temporary files, which a signal must not leave behind.
  std::optional<StopGuard> guard;
  if (!options.runtime.name.empty() || options.runner.network) guard.emplace();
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
           {"timed", verified.timed},
           {"task_change", done.task_change ? done.task_change->to_json() : Json()}}};
}

}  // namespace

void add_search(CLI::App& app) {
  const Command command(
      app, "search", "Find the best architectures within limits",
      "search runs/accuracy runs/latency --maximize accuracy --limit latency_ms=20 --hardware pixel2 -n 10 -o best.csv",
      search_runs);
  SearchArguments& options = command.options();
  command.need("RUN", options.runs, "Run folders, model files or exports: of one space, or of a device");
  command.take_goals(options.aim);
  command.app().add_flag("--cautious", options.search.cautious,
                         "Hold the limits for the 90% interval's end, and not only for the prediction");
  command.app().add_flag("--explore", options.aim.explore, "Allow results outside what the runs have seen");
  command.app()
      .add_flag("--diverse", options.search.diverse, "Each result is the best that clearly differs from the others")
      ->excludes("--pareto");
  command.take_context(options.aim.context);
  command.take("--candidates", options.aim.candidates, "Pick among the rows of this table, in place of a search");
  command.take_count("-n", options.search.count, "How many results to write", 100'000);
  command.need_output(table_output(), "The CSV file to write; a plot goes beside it as HTML");
  command.take_choice("--method", options.search.method, search::search_method_names,
                      "auto is evolution, or with a score model, hybrid: evolution from diffusion's samples");
  command.take_count("--budget", options.search.budget,
                     "Architectures to look at (default: 8000, or 1536 for diffusion)");
  command.take("--guidance", options.search.diffusion.guidance, "The strength of diffusion's guidance; 0 for none")
      ->check(CLI::Range(0.0, 1000.0).description(""));
  command.take_sampler(options.search.diffusion.sampler);
  for (const char* flag : {"--method", "--budget", "--resolution"})
    command.app().get_option(flag)->excludes("--candidates");
  Strings verifiers = measure::runtime_names();
  verifiers.emplace_back("command");
  command
      .take("--verify", options.runtime.name,
            "Time the results on this runtime, and keep those that really meet the limit on latency_ms")
      ->transform(CLI::IsMember(verifiers, CLI::ignore_case));
  command.take_runtime_settings(options.runtime);
  for (const char* flag : {"--provider", "--onnxruntime"}) command.app().get_option(flag)->needs("--verify");
  command.take_other_space(options.space);
  command.take("--input-shape", options.aim.input_shape, "The sizes of a transformer's input, as tokens=256,batch=4")
      ->type_name("NAME=SIZE");
  command.take_runner(options.runner);
  command.take_seed(options.aim.seed);
}

}  // namespace archcast::cli
