#include "api/device/device.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_results.hpp"
#include "cli/signals.hpp"

namespace archcast::cli {

namespace {

Outcome learn_device(const api::DeviceRequest& request) {
  const StopGuard guard;
  const api::LearnedDevice learned = api::measure_device(request);
  return {report::render_text(learned.findings) + '\n' + list_run_files(request.out),
          {{"run", request.out.string()},
           {"hardware", learned.hardware},
           {"probes", learned.probes},
           {"left_out_mape", learned.left_out_mape}}};
}

}  // namespace

void add_measure_device(CLI::App& measure) {
  const Command command(measure, "device",
                        "Learn the latency of any ONNX model on a device, from probes of archcast's own",
                        "measure device --hardware laptop --threads 1 --out runs/laptop", learn_device);
  api::DeviceRequest& request = command.options();
  command.take("--hardware", request.hardware, "The device's name (default: from the processor, runtime and threads)");
  command.need_output(OutputKind{}, "The run folder. The same command goes on with one that was stopped");
  auto* runtime = command.take("--runtime", request.runtime.name, "onnxruntime (the default) or openvino")
                      ->transform(CLI::IsMember(measure::runtime_names(), CLI::ignore_case).description(""));
  command.take_runtime_settings(request.runtime);
  runtime->excludes("--command");
  command.take_count("--threads", request.runner.threads, "The runtime's threads (default: all cores)", 1024);
  command.take("--seconds", request.seconds, "About how long it takes in all")
      ->check(CLI::Range(1.0, 1e6).description(""));
  command.take("--start", request.start,
               "A run of other devices to start from, or none (default: the one that came with archcast)");
  command.take_seed(request.seed);
}

}  // namespace archcast::cli
