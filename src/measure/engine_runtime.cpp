#include "measure/engine_runtime.hpp"

#include "engine/onnx_session.hpp"
#include "io/importers/profilers.hpp"
#include "measure/peak_memory.hpp"
#include "measure/runtimes.hpp"
#include "measure/sensors.hpp"

namespace archcast::measure {

Machine EngineRuntime::machine() const {
  const engine::EngineOptions& options = engine_->options();
  const bool on_gpu = options.provider == "CUDAExecutionProvider" || options.provider == "TensorrtExecutionProvider";
  Machine machine{.processor = on_gpu ? gpu_name(options.gpu) : cpu_name(),
                  .threads = options.threads,
                  .library = engine_->version(),
                  .runtime = name_,
                  .provider = options.provider};
  machine.short_name =
      data::column_key(fmt::format("{} {} {} t{}", machine.processor, name_ == onnx_runtime ? "ort" : name_,
                                   replace_all(options.provider, "ExecutionProvider", ""), machine.threads));
  return machine;
}

engine::OnnxModel EngineRuntime::model_of(const graph::Graph& graph, int batch) const {
  return engine::OnnxModel::of(graph, batch, engine_->needs_fixed_sizes() && !graph.is_static, seed_);
}

Work EngineRuntime::prepare(const graph::Graph& graph, int batch) {
  return [session = std::shared_ptr(engine_->open(model_of(graph, batch)))] { session->run(); };
}

double EngineRuntime::peak_rss_bytes(const graph::Graph& graph, int batch) const {
  return peak_rss_in_fresh_process(name_, engine_->options(), model_of(graph, batch), runner_);
}

data::Frame EngineRuntime::profile(const graph::Graph& graph, int batch, int runs, bool fastest) const {
  const TemporaryFolder folder;
  engine::OnnxSession session(dynamic_cast<const engine::OnnxEnvironment&>(*engine_), model_of(graph, batch),
                              {.profile_prefix = folder.path() / "profile"});
  // The first run only warms up.
  for (int run = 0; run <= runs; ++run) session.run();
  return io::parse_onnxruntime_profile(session.end_profiling(), fastest);
}

}  // namespace archcast::measure
