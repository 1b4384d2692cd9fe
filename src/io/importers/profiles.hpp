#pragma once

/// Importers of public hardware profiles. They convert to archcast's units. docs/profiling.md lists their quirks.

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/database.hpp"
#include "io/read_options.hpp"

namespace archcast::io {

/// Spreads are interquartile ranges. That of a normal distribution is so many deviations.
inline constexpr double spread_per_deviation = 1.349;

/// Whether `path` is a JSON record of Sponner et al. (2022), or a folder of such, at any depth.
bool is_tvm_profile(const Path& path);
data::Database read_tvm_profile(const Path& path, bool skip_broken, const Runner& runner);

/// The layer table and the end-to-end table of mobile-ml-benchmark.
data::Database read_phone_layers(const data::Frame& table, bool skip_broken);
data::Database read_phone_networks(const data::Frame& table, bool skip_broken);

/// One of CNNOpt's `<machine>-ansor-cnnopt.log` and `<machine>-cudnn.log`, with `layer_shapes.csv` beside it. Where
/// shapes are not needed and that file is missing, each layer stands as an activation of one element, with no MACs.
data::Database read_kernel_log(const Path& path, const ReadOptions& options);

}  // namespace archcast::io
