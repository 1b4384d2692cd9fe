#pragma once

#include "core/runner.hpp"
#include "engine/engine.hpp"
#include "engine/onnx_session.hpp"
#include "measure/runtime.hpp"
#include "measure/runtimes.hpp"
#include "space/space.hpp"

namespace archcast::api {

/// What to time networks on.
struct RuntimeChoice {
  std::string
      name;  ///< One of runtime_names(). Blank for ONNX Runtime on files, and LibTorch on a space's architectures.
  engine::EngineOptions onnx;  ///< Its threads are taken from the runner.
  std::string command;         ///< A shell command that takes the place of any runtime.
  double timeout_s = 600;      ///< For each run of that command.

  /// Whether it comes to ONNX Runtime for architectures of this space.
  bool is_onnx_runtime(const space::Space& space) const;
};

/// Throws a UserError if the parts of the choice do not go together.
std::unique_ptr<measure::Runtime> make_runtime(const RuntimeChoice& choice, const space::Space& space,
                                               std::uint64_t seed, const Runner& runner);

}  // namespace archcast::api
