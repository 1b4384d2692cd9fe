// An engine is a library that runs ONNX models. Each is loaded when it is first needed, so a user's own can be named.
#pragma once

#include <memory>
#include "engine/onnx_model.hpp"

namespace archcast::engine {

struct EngineOptions {
  Path library;                  ///< Empty to look for it.
  std::string provider = "cpu";  ///< ONNX Runtime's execution provider, or OpenVINO's device.
  int threads = 1;
  int gpu = 0;  ///< The card of a CUDA or TensorRT provider.
};

/// A model that is ready to run, with its inputs. It must not outlive its engine.
class Session {
 public:
  virtual ~Session() = default;
  virtual void run() = 0;
};

/// Making one throws a UserError if the library cannot be loaded, or lacks the provider. Engines and sessions throw one
/// with the library's reason if that refuses a model.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Such as "ONNX Runtime 1.24.2".
  virtual std::string version() const = 0;
  /// With the library that was found, and the provider as that calls it.
  virtual const EngineOptions& options() const = 0;
  /// Whether a model's sizes must be written into it.
  virtual bool needs_fixed_sizes() const { return false; }
  virtual std::unique_ptr<Session> open(OnnxModel model) const = 0;
};

}  // namespace archcast::engine
