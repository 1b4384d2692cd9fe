#pragma once

#include "engine/engine.hpp"

namespace archcast::engine {

/// OpenVINO, from `pip install openvino`. It computes in float32, with one stream.
std::unique_ptr<Engine> make_openvino(const EngineOptions& options);

}  // namespace archcast::engine
