#include "cli/command.hpp"
#include "cli/commands/generate.hpp"
#include "cli/commands/search.hpp"

namespace archcast::cli {
namespace {

template <typename Options>
void take_sampler(const Command<Options>& command, model::SamplerOptions& sampler) {
  command.take_choice("--sampler", sampler.sampler, model::sampler_names,
                      "A few-step solver (the default), or Euler-Maruyama");
  command.take_count("--steps", sampler.steps, "The sampler's steps (default: 40, or 1000 for euler)");
  command.take("--corrector", sampler.corrector, "Langevin steps after each")
      ->check(CLI::Range(0, 100).description(""));
  command.take("--snr", sampler.snr, "Sets the length of those")->check(CLI::Range(0.001, 0.7).description(""));
}

void add_generate(CLI::App& app) {
  const Command command(app, "generate", "Sample architectures from a score model",
                        "generate runs/score -n 1000 -o samples.csv", generate);
  GenerateOptions& options = command.options();
  command.need("RUN", options.run, "A run folder that has a score model, or its score.pt");
  command.take_count("-n", options.count, "How many to write")->required();
  command.need_output(table_output(), "The CSV file to write");
  take_sampler(command, options.sampler);
  command.take_precision(options.runner);
  command.take_runner(options.runner);
  command.take_seed(options.seed);
}

void add_search(CLI::App& app) {
  const Command command(
      app, "search", "Find the best architectures within limits",
      "search runs/accuracy runs/latency --maximize accuracy --limit latency_ms=20 --hardware pixel2 -n 10 -o best.csv",
      search_runs);
  SearchArguments& options = command.options();
  command.need("RUN", options.runs, "Run folders, model files or exports, of one space");
  command.take("--maximize", options.maximize, "A label, macs or params");
  command.take("--minimize", options.minimize, "The same")->excludes("--maximize");
  for (const bool upper : {true, false}) {
    command.take_pairs(upper ? "--limit" : "--at-least", upper ? "LABEL=MAX" : "LABEL=MIN",
                       upper ? "An upper limit, such as latency_ms=20 or macs=300M" : "A lower limit",
                       [&options, upper](const std::string& label, const std::string& text) {
                         const auto value = parse_bound(text);
                         options.search.bounds.push_back({label, value.value_or(0), upper});
                         return value.has_value();
                       });
  }
  command.app().add_flag("--cautious", options.search.cautious,
                         "Hold the limits for the 90% interval's end, and not only for the prediction");
  command.app().add_flag("--explore", options.search.explore, "Allow results outside what the runs have seen");
  command.take("--pareto", options.search.pareto, "Return the front between the goal and this label");
  command.take_context(options.context);
  command.take("--resolution", options.resolutions, "Those to search (default: those that the runs learned from)")
      ->delimiter(',');
  command.take("--candidates", options.candidates, "Pick among the rows of this table, in place of a search");
  command.take_count("-n", options.search.count, "How many results to write", 100'000);
  command.need_output(table_output(), "The CSV file to write; a plot goes beside it as HTML");
  command.take_choice("--method", options.search.method, search::search_method_names,
                      "auto is evolution, or with a score model of OFA, nb201 or a chain, diffusion");
  command.take_count("--budget", options.search.budget,
                     "Architectures to look at (default: 8000, or 1536 for diffusion)");
  command.take("--guidance", options.search.diffusion.guidance, "The strength of diffusion's guidance; 0 for none")
      ->check(CLI::Range(0.0, 1000.0).description(""));
  take_sampler(command, options.search.diffusion.sampler);
  for (const char* flag : {"--method", "--budget", "--resolution"})
    command.app().get_option(flag)->excludes("--candidates");
  command
      .take("--verify", options.runtime.name,
            "Time the results on this runtime, and keep those that really meet the limit on latency_ms")
      ->transform(CLI::IsMember({api::libtorch_runtime, api::onnx_runtime, "command"}, CLI::ignore_case));
  command.take_runtime_settings(options.runtime);
  for (const char* flag : {"--provider", "--onnxruntime"}) command.app().get_option(flag)->needs("--verify");
  command.take_runner(options.runner);
  command.take_seed(options.search.seed);
}

}  // namespace

void add_search_commands(CLI::App& app) {
  add_generate(app);
  add_search(app);
}

}  // namespace archcast::cli
