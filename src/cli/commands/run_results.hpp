#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/run/folder.hpp"
#include "api/training/training.hpp"
#include "cli/outcome.hpp"
#include "eval/evaluation.hpp"

namespace archcast::cli {

/// What `train` and `eval` say of a score model's loss on some architectures.
Outcome describe_score_loss(const model::ScoreModel& model, std::span<const space::Architecture> architectures,
                            bool held_out, std::uint64_t seed, const Runner& runner);

/// The content of metrics.json: the evaluations, and how the dataset was split.
Json describe_run_metrics(const std::vector<eval::Evaluation>& evaluations, const data::Dataset& dataset);

/// The lines that name a run's report and model files.
std::string list_run_files(const Path& run);

/// Writes a trained run's models, metrics.json and report.html.
Outcome conclude_run(const api::RunFolder& folder, const api::TrainedModels& trained, const api::PreparedRun& run,
                     const Runner& runner);

}  // namespace archcast::cli
