#pragma once

#include <cstdint>
#include <string>

namespace archcast::measure {

/// A small network that is timed to learn a device from.
struct Probe {
  std::string kind;  ///< Its family and precision. A runtime may refuse all probes of a kind.
  std::string onnx;  ///< The bytes of its file, without its weights.
};

/// The same number always gives the same probe.
Probe make_probe(std::uint64_t number);

}  // namespace archcast::measure
