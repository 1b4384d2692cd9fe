#include "measure/runtimes.hpp"

#include <map>
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "measure/onnx_runtime.hpp"

namespace archcast::measure {
namespace {

using MakeRuntime = std::unique_ptr<Runtime> (*)(const RuntimeSetup&);

std::unique_ptr<Runtime> make_onnx_runtime(const RuntimeSetup& setup) {
  if (!position({"auto", "cpu"}, lower(setup.runner.device)))
    fail("{} is for LibTorch; ONNX Runtime's device is chosen with {}", option_name("device"), option_name("provider"));
  OnnxRuntimeOptions options = setup.onnx;
  options.threads = thread_count(setup.runner.threads);
  return std::make_unique<OnnxRuntime>(options, setup.seed);
}

/// The one list of runtimes.
const std::map<std::string, MakeRuntime>& runtimes() {
  static const std::map<std::string, MakeRuntime> all{
      {libtorch_runtime, [](const RuntimeSetup& setup) { return setup.make_libtorch(); }},
      {onnx_runtime, make_onnx_runtime}};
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
  return runtimes().at(name)(setup);
}

}  // namespace archcast::measure
