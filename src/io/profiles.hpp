#pragma once

#include "core/files.hpp"
#include "data/database.hpp"

/// Importers of public hardware profiles. They convert to archcast's units. docs/profiling.md lists their quirks.
namespace archcast {

/// Spreads are interquartile ranges. That of a normal distribution is so many deviations.
inline constexpr double spread_per_deviation = 1.349;

/// Whether `path` is a JSON record of Sponner et al. (2022), or a folder of such, at any depth.
bool is_tvm_profile(const Path& path);
Database read_tvm_profile(const Path& path, bool skip_broken);

/// One of OFA's `<resolution>_lookup_table.yaml` files. Its folder names the hardware.
Database read_lookup_table(const Path& path, bool skip_broken);

/// The layer table and the end-to-end table of mobile-ml-benchmark.
Database read_phone_layers(const Table& table, bool skip_broken);
Database read_phone_networks(const Table& table, bool skip_broken);

/// One of CNNOpt's `<machine>-ansor-cnnopt.log` and `<machine>-cudnn.log`, with `layer_shapes.csv` beside it.
Database read_kernel_log(const Path& path, bool skip_broken);

}  // namespace archcast
