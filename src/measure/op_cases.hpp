#pragma once

#include <cstdint>
#include <vector>

#include "io/array_file.hpp"
#include "nn/compute.hpp"

/// Operator fixtures. A case's attributes are `op` and its parameters, and its arrays `input0` and so on, any weights,
/// and `expected`. docs/profiling.md lists them.
namespace archcast {

/// Seeded inputs and weights, all exact in float32, with what reference_output() makes of them.
std::vector<ArrayGroup> make_op_cases(std::uint64_t seed);

/// By plain loops in double precision, with no LibTorch.
Array reference_output(const ArrayGroup& test);
/// By the code that `measure` times.
Array device_output(const ArrayGroup& test, const ComputeOptions& compute);

/// A whole-number attribute.
int parameter(const ArrayGroup& test, const std::string& name, int fallback = 0);

}  // namespace archcast
