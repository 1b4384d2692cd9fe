// The table of operators holds what a profiler saw: a row for each kernel that a runtime ran.
#pragma once

#include "data/frame.hpp"
#include "graph/kernels.hpp"

namespace archcast::data {

/// The columns that describe a kernel, from `name` to `stride`.
const Strings& kernel_columns();
/// In a profile of calls with different sizes, this column tells those apart.
inline constexpr const char* call_column = "call_sizes";

/// A kernel's cells under those.
Strings kernel_cells(const graph::Kernel& kernel);
/// Checks every cell. Throws a UserError that names the first bad one.
std::vector<graph::Kernel> parse_kernels(const Frame& table);

/// The rows that a layer table can hold, as one.
Frame layers_among(const Frame& operators);

}  // namespace archcast::data
