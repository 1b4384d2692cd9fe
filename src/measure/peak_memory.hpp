// The memory that a model takes is measured in a process of its own, since an allocator keeps what it once had.
#pragma once

#include "core/runner.hpp"
#include "engine/engine.hpp"

namespace archcast::measure {

/// The first argument with which the program archcast is that process. The second is a folder that holds its task.
inline constexpr std::string_view peak_memory_argument = "--peak-memory-of";

/// In bytes, beyond what the idle runtime takes. Throws a UserError if that process fails.
double peak_rss_in_fresh_process(const std::string& runtime, const engine::EngineOptions& options,
                                 const engine::OnnxModel& model, const Runner& runner);

/// What that process does. Returns its exit status.
int report_peak_rss(const Path& task);

}  // namespace archcast::measure
