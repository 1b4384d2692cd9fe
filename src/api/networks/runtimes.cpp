#include "api/networks/runtimes.hpp"

#include "api/backend.hpp"
#include "core/parallel.hpp"
#include "measure/command_runtime.hpp"
#include "measure/onnx_runtime.hpp"

namespace archcast::api {

bool RuntimeChoice::is_onnx_runtime(const space::Space& space) const {
  return command.empty() && (name == onnx_runtime || (name.empty() && !space.has_layers()));
}

std::unique_ptr<measure::Runtime> make_runtime(const RuntimeChoice& choice, const space::Space& space,
                                               std::uint64_t seed, const Runner& runner) {
  const bool sets_up_onnx =
      !choice.onnx.library.empty() || choice.onnx.provider != measure::OnnxRuntimeOptions().provider;
  if (sets_up_onnx && !choice.is_onnx_runtime(space))
    fail("{} and {} are for the runtime {}", option_name("provider"), option_name("onnxruntime"), onnx_runtime);
  if (!choice.command.empty())
    return std::make_unique<measure::CommandRuntime>(choice.command, choice.timeout_s, seed, runner);
  if (!choice.is_onnx_runtime(space)) {
    if (!space.has_layers())
      fail("LibTorch cannot run ONNX files; use the runtime {}, or {}", onnx_runtime, option_name("command"));
    return require_backend("timing").make_runtime(seed, runner);
  }
  if (!position({"auto", "cpu"}, lower(runner.device)))
    fail("{} is for LibTorch; ONNX Runtime's device is chosen with {}", option_name("device"), option_name("provider"));
  measure::OnnxRuntimeOptions options = choice.onnx;
  options.threads = thread_count(runner.threads);
  return std::make_unique<measure::OnnxRuntime>(options, seed);
}

}  // namespace archcast::api
