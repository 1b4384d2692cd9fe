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

Work OnnxRuntime::work_of(const OnnxModel& model) const {
  return [session = std::make_shared<OnnxSession>(environment_, model)] { session->run(); };
}

Work OnnxRuntime::prepare(const graph::LayerGraph& graph, int batch) {
  return work_of(OnnxModel::of(graph, batch, seed_));
}

Work OnnxRuntime::prepare(const graph::Graph& network) { return work_of(OnnxModel::of(network, false, seed_)); }

data::Frame OnnxRuntime::profile(const space::Space& space, const space::Architecture& architecture, int batch,
                                 int runs, bool fastest) const {
  const TemporaryFolder folder;
  OnnxSession session(environment_,
                      space.has_files() ? OnnxModel::of(*architecture.graph, false, seed_)
                                        : OnnxModel::of(space.layer_graph(architecture), batch, seed_),
                      folder.path() / "profile");
  // The first run only warms up.
  for (int run = 0; run <= runs; ++run) session.run();
  return io::parse_onnxruntime_profile(session.end_profiling(), fastest);
}

}  // namespace archcast::measure
