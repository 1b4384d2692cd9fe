#include "measure/runtimes.hpp"

#include <map>
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "engine/onnx_session.hpp"
#include "engine/openvino.hpp"
#include "measure/engine_runtime.hpp"
#include "measure/launch.hpp"
#include "measure/sensors.hpp"

namespace archcast::measure {
namespace {

using MakeRuntime = std::unique_ptr<Runtime> (*)(const std::string& name, const RuntimeSetup&);

template <auto make_engine>
std::unique_ptr<Runtime> make_engine_runtime(const std::string& name, const RuntimeSetup& setup) {
  if (!position({"auto", "cpu"}, lower(setup.runner.device)))
    fail("{} is for LibTorch; the device of {} is chosen with {}", option_name("device"), name,
         option_name("provider"));
  engine::EngineOptions options = setup.engine;
  options.threads = thread_count(setup.runner.threads);
  // A launcher may show each rank all the cards, or only its own.
  if (local_rank() > 0) options.gpu = local_rank() % std::max(gpu_count(), 1);
  return std::make_unique<EngineRuntime>(name, make_engine(options), setup.seed, setup.runner);
}

std::unique_ptr<engine::Engine> make_onnx_environment(const engine::EngineOptions& options) {
  return std::make_unique<engine::OnnxEnvironment>(options);
}

/// The one list of runtimes.
const std::map<std::string, MakeRuntime>& runtimes() {
  static const std::map<std::string, MakeRuntime> all{
      {libtorch_runtime, [](const std::string& /*name*/, const RuntimeSetup& setup) { return setup.make_libtorch(); }},
      {onnx_runtime, make_engine_runtime<make_onnx_environment>},
      {"openvino", make_engine_runtime<engine::make_openvino>}};
  return all;
}

}  // namespace

Strings runtime_names() {
  Strings names;
  for (const auto& [name, make] : runtimes()) names.push_back(name);
  return names;
}

std::unique_ptr<Runtime> make_runtime(const std::string& name, const RuntimeSetup& setup) {
  if (!runtimes().contains(name)) fail("the runtime must be {}, not {}", listing(runtime_names()), excerpt(name));
  return runtimes().at(name)(name, setup);
}

}  // namespace archcast::measure
