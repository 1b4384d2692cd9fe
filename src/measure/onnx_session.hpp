// ONNX Runtime, through its C API. The library is loaded when it is needed, so a user's own build can be named.
#pragma once

#include <memory>
#include <span>

#include "measure/onnx_model.hpp"

namespace archcast::measure {

struct OnnxRuntimeOptions {
  Path library;                  ///< Empty for the one that came with archcast.
  std::string provider = "cpu";  ///< The execution provider: cpu, cuda, tensorrt, or any other that the build has.
  int threads = 1;
};

/// One loaded build of ONNX Runtime, and the settings of its sessions.
class OnnxEnvironment {
 public:
  /// Throws a UserError if the library cannot be loaded, or lacks the provider.
  explicit OnnxEnvironment(const OnnxRuntimeOptions& options);
  ~OnnxEnvironment();

  /// Such as "ONNX Runtime 1.24.2".
  std::string version() const;
  /// Such as "CPUExecutionProvider".
  const std::string& provider() const;
  int threads() const;

 private:
  friend class OnnxSession;
  struct State;
  std::unique_ptr<State> state_;
};

/// A model that is ready to run. Every method throws a UserError with the runtime's reason if that refuses.
class OnnxSession {
 public:
  /// Its real inputs start as seeded normal values, and its integer ones as 1. With a `profile_prefix`, it profiles
  /// into a file whose path starts so. The environment must outlive it.
  OnnxSession(const OnnxEnvironment& environment, const OnnxModel& model, const Path& profile_prefix = {});
  ~OnnxSession();

  void run();
  /// For a model with one input and one output of float32. Fewer values than the input has leave its end as it was.
  std::vector<float> run(std::span<const float> input);
  /// Writes the profile, and returns its path.
  Path end_profiling();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace archcast::measure
