// Importers of what ONNX Runtime's profiler and TensorRT's `trtexec` write. Both give tables of operators.
#pragma once

#include <optional>

#include "core/files.hpp"
#include "data/database.hpp"

namespace archcast::io {

bool is_onnxruntime_profile(const Path& path);

/// A row for each kernel, with its median time over the runs after the first. It has the columns of
/// data::kernel_columns(), `runtime`, `provider`, `passes` and `latency_ms`.
/// With `fastest`, it has the least of those times instead.
data::Frame parse_onnxruntime_profile(const Path& path, bool fastest = false);

/// The same with name_profile().
data::Database read_onnxruntime_profile(const Path& path);

/// Whether it is the output of --exportProfile, --exportLayerInfo or --exportTimes.
bool is_trtexec_file(const Path& path);

/// A profile takes its shapes from the layer information in its folder. That file alone gives nothing.
std::optional<data::Database> read_trtexec_file(const Path& path);

/// Neither profiler records what it ran, or on what. So `hardware` is the name of the file's folder, and `network` is
/// the ONNX file there that the file's name starts with, or else the start of that name.
void name_profile(data::Frame& table, const Path& path);

}  // namespace archcast::io
