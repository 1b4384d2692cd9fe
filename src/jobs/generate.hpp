#pragma once

#include "core/files.hpp"
#include "jobs/outcome.hpp"
#include "nn/compute.hpp"
#include "search/options.hpp"

namespace archcast {

struct GenerateOptions {
  Path run;
  int count = 0;
  Path out;
  SamplerOptions sampler;
  ComputeOptions compute;
  std::uint64_t seed = 0;
};

/// Reports on the first `count` samples as they come. Invalid ones are replaced by further samples in the output.
Outcome generate(const GenerateOptions& options);

}  // namespace archcast
