#pragma once

#include <memory>
#include "core/runner.hpp"
#include "engine/engine.hpp"
#include "measure/runtime.hpp"

namespace archcast::measure {

inline constexpr const char* libtorch_runtime = "libtorch";
inline constexpr const char* onnx_runtime = "onnxruntime";

/// All that any runtime is made from.
struct RuntimeSetup {
  engine::EngineOptions engine;  ///< Its threads are taken from the runner.
  std::uint64_t seed = 0;
  Runner runner;
  /// LibTorch's runtime is in `neural`, which only the caller can load.
  std::function<std::unique_ptr<Runtime>()> make_libtorch;
};

/// Those that users choose by name.
Strings runtime_names();

/// Throws a UserError for an unknown name, or a setup that does not suit the runtime.
std::unique_ptr<Runtime> make_runtime(const std::string& name, const RuntimeSetup& setup);

}  // namespace archcast::measure
