#pragma once

#include "core/runner.hpp"
#include "engine/onnx_model.hpp"
#include "measure/runtime.hpp"

namespace archcast::measure {

/// Times networks with a user's shell command, in which `{}` stands for an ONNX file, and `{inputs}` for an .npz
/// file of one call's inputs. The last line that it prints is
/// the time in milliseconds.
class CommandRuntime final : public Runtime {
 public:
  /// Throws a UserError if the command has no `{}`.
  CommandRuntime(std::string command, double timeout_s, std::uint64_t seed, Runner runner);

  using Runtime::prepare;
  Machine machine() const override;
  Work prepare(const graph::Graph& graph, int batch) override;

  bool is_local() const override { return false; }
  /// The command does its own warming up and repeating.
  double time(const Work& work) override;

 private:
  std::string command_;
  double timeout_s_;
  std::uint64_t seed_;
  Runner runner_;
  double reported_ms_ = 0;  ///< By the work that ran last.
};

}  // namespace archcast::measure
