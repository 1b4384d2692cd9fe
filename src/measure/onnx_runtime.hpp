#pragma once

#include "data/frame.hpp"
#include "measure/onnx_session.hpp"
#include "measure/runtime.hpp"

namespace archcast::measure {

/// Times networks in ONNX Runtime, with all its optimisations.
class OnnxRuntime final : public Runtime {
 public:
  OnnxRuntime(const OnnxRuntimeOptions& options, std::uint64_t seed) : environment_(options), seed_(seed) {}

  using Runtime::prepare;
  Machine machine() const override;
  Work prepare(const graph::Graph& graph, int batch) override;

  bool prepares_slowly() const override { return true; }

  /// A table of operators, with each kernel's median time over so many runs, or its fastest.
  data::Frame profile(const graph::Graph& graph, int batch, int runs, bool fastest) const;

 private:
  OnnxEnvironment environment_;
  std::uint64_t seed_;
};

}  // namespace archcast::measure
