#include "api/shrinking/shrinking.hpp"
#include "cli/command.hpp"
#include "cli/signals.hpp"

namespace archcast::cli {
namespace {

struct ShrinkArguments : api::ShrinkRequest {
  api::AimArguments aim;
};

Outcome shrink_model(const ShrinkArguments& options) {
  api::ShrinkRequest request = options;
  request.bounds = options.aim.bounds;
  request.objectives = options.aim.objectives;
  const StopGuard guard;
  try {
    const api::ShrinkResult result = api::shrink(request);
    const Path report = request.out / "report.html";
    if (!result.miss.empty()) fail("{}: {}. The front is in {}", request.out.string(), result.miss, report.string());
    return {fmt::format("{}\n{}\nFront: {}\nReport: {}\n", report::render_text(result.summary),
                        report::render_text(result.findings), (request.out / "front.csv").string(), report.string()),
            {{"run", request.out.string()},
             {"best", result.best.empty() ? Json() : result.best.records().front()},
             {"front", result.front.records()}}};
  } catch (const Interrupted&) {
    throw Interrupted("stopped; to go on, run the same command with --resume");
  }
}

}  // namespace

void add_shrink(CLI::App& app) {
  const Command command(app, "shrink", "Make your trained ONNX model faster, from samples of its inputs",
                        "shrink model.onnx --data samples --speedup 3 --threads 1 --out runs/small", shrink_model);
  ShrinkArguments& options = command.options();
  command.need("MODEL", options.model, "An ONNX file with float32 weights");
  command.take_model_inputs(options.inputs);
  command.app().get_option("--data")->required();
  command.app()
      .get_option("--input-shape")
      ->description("The size to resize images to, if the model leaves it open, as image=1x3x224x224");
  command.need_output(OutputKind{}, "The run folder");
  command.app().add_flag("--resume", options.resume, "Go on with that run. The goal and the budget may change");
  command
      .take("--speedup", options.speedup,
            "Be at least so many times as fast, and as close to the original as that allows")
      ->check(CLI::PositiveNumber.description(""));
  command.take_goals(options.aim);
  for (const char* flag : {"--pareto", "--resolution"}) command.app().remove_option(command.app().get_option(flag));
  command.app()
      .get_option("--at-least")
      ->description("Be as fast as a label allows, such as agreement=97, cosine=0.99 or accuracy=90");
  for (const char* flag : {"--maximize", "--minimize"})
    command.app().get_option(flag)->description("The label that stands for quality (default: the least distortion)");
  command.take("--only", options.only, "Vary only some of depth, width, heads, precision and resolution")
      ->delimiter(',');
  command.take("--budget", options.budget, "How many subnets to score")->check(CLI::Range(20, 100'000).description(""));
  command.take("--score", options.score_command,
               "A shell command for labels of your own: {} is an ONNX file, and the last line of output a JSON object");
  command.take("--time-on", options.timed_samples, "Other samples to time on, such as a decoder's single steps");
  auto* runtime =
      command.take("--runtime", options.runtime.name, "What to time in: onnxruntime (the default) or openvino")
          ->transform(CLI::IsMember(measure::runtime_names(), CLI::ignore_case).description(""));
  command.take_runtime_settings(options.runtime);
  runtime->excludes("--command");
  command.take_count("--threads", options.runner.threads,
                     "The timed runtime's threads (default: all cores). Other work uses all", 1024);
  command.take("--latency-from", options.device,
               "A run of `measure device` that predicts the latency. --command then times only the winners");
  command.take("--hardware", options.hardware,
               "The device's name (default: that run's, or from the processor and threads)");
  command.take_seed(options.seed);
}

}  // namespace archcast::cli
