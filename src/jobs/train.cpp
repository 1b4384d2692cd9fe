#include "jobs/train.hpp"

#include "core/log.hpp"
#include "core/signals.hpp"
#include "jobs/saved_run.hpp"
#include "jobs/training_data.hpp"

namespace archcast {

Outcome train(const TrainOptions& options) {
  check_device(options.compute);
  const PreparedRun run = prepare_run(options.config, options.overrides);

  const StopGuard guard;
  const Path out = options.out.empty() ? default_run_path(options.config.stem().string(), options.resume) : options.out;
  const RunFolder folder = RunFolder::claim(out, run.identity, options.resume);
  write_file(folder.config(), run.config.resolved);
  for (const auto& [name, text] : run.files) write_file(out / name, text);
  note("training in {}", out.string());
  try {
    train_predictor(run.data, run.config.predictor, run.config.layer_model, folder, options.compute, run.config.seed);
  } catch (const Interrupted& stop) {
    throw Interrupted(
        fmt::format("{}; to go on, run the same command with --out {} --resume", stop.what(), out.string()));
  }
  // The export is judged as it was saved, on the split as it was saved.
  return SavedRun(out, options.compute).conclude({}, run.config.seed);
}

}  // namespace archcast
