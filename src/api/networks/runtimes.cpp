#include "api/networks/runtimes.hpp"

#include "api/backend.hpp"
#include "measure/command_runtime.hpp"

namespace archcast::api {

bool RuntimeChoice::is_onnx_runtime(const space::Space& space) const {
  return command.empty() && (name == measure::onnx_runtime || (name.empty() && !space.has_layers()));
}

std::unique_ptr<measure::Runtime> make_runtime(const RuntimeChoice& choice, const space::Space& space,
                                               std::uint64_t seed, const Runner& runner) {
  if (!choice.onnx.library.empty() && !choice.is_onnx_runtime(space))
    fail("{} is for the runtime {}", option_name("onnxruntime"), measure::onnx_runtime);
  const bool has_providers = choice.is_onnx_runtime(space) || (choice.command.empty() && !choice.name.empty() &&
                                                               choice.name != measure::libtorch_runtime);
  if (choice.onnx.provider != engine::EngineOptions().provider && !has_providers)
    fail("{} is not for LibTorch or a command", option_name("provider"));
  if (!choice.command.empty())
    return std::make_unique<measure::CommandRuntime>(choice.command, choice.timeout_s, seed, runner);
  const auto make_libtorch = [&] {
    if (!space.has_layers())
      fail("LibTorch cannot run ONNX files; use the runtime {}, or {}", measure::onnx_runtime, option_name("command"));
    return require_backend("timing").make_runtime(seed, runner);
  };
  const std::string usual = choice.is_onnx_runtime(space) ? measure::onnx_runtime : measure::libtorch_runtime;
  return measure::make_runtime(choice.name.empty() ? usual : choice.name, {choice.onnx, seed, runner, make_libtorch});
}

}  // namespace archcast::api
