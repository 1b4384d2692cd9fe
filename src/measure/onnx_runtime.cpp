#include "measure/onnx_runtime.hpp"

#include "core/error.hpp"
#include "io/importers/profilers.hpp"
#include "measure/sensors.hpp"

namespace archcast::measure {

Machine OnnxRuntime::machine() const {
  const std::string& provider = environment_.provider();
  const bool on_gpu = provider == "CUDAExecutionProvider" || provider == "TensorrtExecutionProvider";
  Machine machine{.processor = on_gpu ? gpu_name(0) : cpu_name(),
                  .threads = environment_.threads(),
                  .library = environment_.version(),
                  .runtime = "onnxruntime",
                  .provider = provider};
  machine.short_name = data::column_key(
      fmt::format("{} ort {} t{}", machine.processor, replace_all(provider, "ExecutionProvider", ""), machine.threads));
  return machine;
}

Work OnnxRuntime::prepare(const graph::Graph& graph, int batch) {
  return [session = std::make_shared<OnnxSession>(environment_, OnnxModel::of(graph, batch, false, seed_))] {
    session->run();
  };
}

data::Frame OnnxRuntime::profile(const graph::Graph& graph, int batch, int runs, bool fastest) const {
  const TemporaryFolder folder;
  OnnxSession session(environment_, OnnxModel::of(graph, batch, false, seed_), folder.path() / "profile");
  // The first run only warms up.
  for (int run = 0; run <= runs; ++run) session.run();
  return io::parse_onnxruntime_profile(session.end_profiling(), fastest);
}

}  // namespace archcast::measure
