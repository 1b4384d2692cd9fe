#pragma once

#include <cstdint>
#include <vector>

#include "io/array_file.hpp"

/// Operator fixtures. A case's attributes are `op` and its parameters, and its arrays `input0` and so on, any weights,
/// and `expected`. docs/profiling.md lists them.
namespace archcast::measure {

/// Seeded inputs and weights, all exact in float32, with what reference_output() makes of them.
std::vector<io::ArrayGroup> make_op_cases(std::uint64_t seed);

/// By plain loops in double precision, with no LibTorch.
io::Array reference_output(const io::ArrayGroup& test);

/// A whole-number attribute.
int parameter(const io::ArrayGroup& test, const std::string& name, int fallback = 0);

}  // namespace archcast::measure
