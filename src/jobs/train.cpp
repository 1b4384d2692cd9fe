#include "jobs/train.hpp"

#include "core/log.hpp"
#include "core/signals.hpp"
#include "jobs/saved_run.hpp"
#include "jobs/train_supernet.hpp"
#include "jobs/training_data.hpp"

namespace archcast {

Outcome train(const TrainOptions& options) {
  check_device(options.compute);
  const RunConfig config = read_config(options.config, options.overrides);
  const Path out = options.out.empty() ? default_run_path(options.config.stem().string(), options.resume) : options.out;
  std::optional<StopGuard> guard;
  const auto claim = [&](const Json& identity, const std::string& resolved) {
    guard.emplace();
    RunFolder folder = RunFolder::claim(out, identity, options.resume);
    write_file(folder.config(), resolved);
    note("training in {}", out.string());
    return folder;
  };
  try {
    if (!config.supernet.images.empty())
      return train_supernet_run(config, options.compute,
                                [&](const Json& identity) { return claim(identity, config.resolved); });
    const PreparedRun run = prepare_run(options.config, options.overrides);
    const RunFolder folder = claim(run.identity, run.config.resolved);
    for (const auto& [name, text] : run.files) write_file(out / name, text);
    if (run.config.trains_predictor)
      train_predictor(run.data, run.config.predictor, run.config.layer_model, folder, options.compute, run.config.seed);
    if (run.score) train_score_model(*run.score, run.config.score, folder, options.compute, run.config.seed);
    // Exports are judged as they were saved, on the split as it was saved.
    const ComputeOptions exact{options.compute.device, options.compute.threads};
    if (!run.config.trains_predictor) return conclude_score_run(folder, exact, run.config.seed);
    return SavedRun(out, exact).conclude({}, run.config.seed);
  } catch (const Interrupted& stop) {
    throw Interrupted(
        fmt::format("{}; to go on, run the same command with --out {} --resume", stop.what(), out.string()));
  }
}

}  // namespace archcast
