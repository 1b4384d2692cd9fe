#pragma once

#include "data/frame.hpp"
#include "engine/engine.hpp"
#include "measure/runtime.hpp"

namespace archcast::measure {

/// Times networks in a library that runs ONNX models, with all its optimisations.
class EngineRuntime final : public Runtime {
 public:
  /// `name` is its name among the runtimes.
  EngineRuntime(std::string name, std::unique_ptr<engine::Engine> engine, std::uint64_t seed, Runner runner)
      : name_(std::move(name)), engine_(std::move(engine)), seed_(seed), runner_(std::move(runner)) {}

  using Runtime::prepare;
  Machine machine() const override;
  Work prepare(const graph::Graph& graph, int batch) override;
  bool prepares_slowly() const override { return true; }
  double peak_rss_bytes(const graph::Graph& graph, int batch) const override;

  /// A table of operators, with each kernel's median time over so many runs, or its fastest. Only ONNX Runtime has it.
  data::Frame profile(const graph::Graph& graph, int batch, int runs, bool fastest) const;

  const engine::Engine& engine() const { return *engine_; }

 private:
  engine::OnnxModel model_of(const graph::Graph& graph, int batch) const;

  std::string name_;
  std::unique_ptr<engine::Engine> engine_;
  std::uint64_t seed_;
  Runner runner_;
};

}  // namespace archcast::measure
