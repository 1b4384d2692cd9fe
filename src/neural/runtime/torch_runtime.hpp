#pragma once

#include <cstdint>
#include <memory>

#include "core/runner.hpp"
#include "graph/builder.hpp"
#include "io/array.hpp"
#include "io/array_file.hpp"
#include "measure/runtime.hpp"

namespace archcast::neural {

/// It keeps the runner's threads and device for as long as it lives, and must stay on the thread that made it.
std::unique_ptr<measure::Runtime> make_torch_runtime(std::uint64_t seed, const Runner& runner);

/// The output of an operator fixture, by the code that this runtime times.
io::Array device_output(const io::ArrayGroup& test, const Runner& runner);

}  // namespace archcast::neural
