#pragma once

#include "cli/console.hpp"
#include "cli/outcome.hpp"
#include "core/files.hpp"
#include "model/score_model.hpp"

namespace archcast::cli {

struct GenerateOptions {
  Path run;
  int count = 0;
  Path out;
  model::SamplerOptions sampler;
  Runner runner = console_runner();
  std::uint64_t seed = 0;
};

/// Reports on the first `count` samples as they come. Invalid ones are replaced by further samples in the output.
Outcome generate(const GenerateOptions& options);

}  // namespace archcast::cli
