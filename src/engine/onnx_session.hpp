// ONNX Runtime, through its C API.
#pragma once

#include "engine/engine.hpp"

namespace archcast::engine {

/// One loaded build of ONNX Runtime, and the settings of its sessions.
class OnnxEnvironment final : public Engine {
 public:
  explicit OnnxEnvironment(const EngineOptions& options);
  ~OnnxEnvironment() override;

  std::string version() const override;
  const EngineOptions& options() const override;
  /// Throws a UserError if the provider leaves all of the model to the CPU.
  std::unique_ptr<Session> open(OnnxModel model) const override;

 private:
  friend class OnnxSession;
  struct State;
  std::unique_ptr<State> state_;
};

struct OnnxSessionOptions {
  Path profile_prefix;       ///< If it is not empty, the session profiles into a file whose path starts so.
  bool cpu_may_help = true;  ///< The CPU runs the operators that the provider does not take.
};

class OnnxSession final : public Session {
 public:
  OnnxSession(const OnnxEnvironment& environment, OnnxModel model, const OnnxSessionOptions& options = {});
  ~OnnxSession() override;

  void run() override;
  /// Runs it, and gives its outputs.
  graph::Arrays results();
  /// The same for other inputs. Threads may call it at once.
  graph::Arrays results(const graph::Arrays& call) const;
  /// The bytes that the next run reads for this input.
  std::span<char> input(const std::string& name);

  /// Writes the profile, and returns its path.
  Path end_profiling();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace archcast::engine
