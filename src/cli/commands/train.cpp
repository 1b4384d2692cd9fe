#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/run/reading.hpp"
#include "cli/command.hpp"
#include "cli/commands/run_results.hpp"
#include "cli/signals.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

struct TrainOptions {
  Path config;
  Strings overrides;  ///< KEY=VALUE
  Path out;           ///< Empty for a new folder in runs/.
  bool resume = false;
  Runner runner = console_runner();
};

/// Claims the run folder once training is about to begin, and keeps checkpoints and logs there.
class FolderJournal final : public model::Journal {
 public:
  FolderJournal(const TrainOptions& options, Path path) : options_(options), path_(std::move(path)) {}

  /// These are written into the folder when it is claimed.
  Json identity;
  std::map<std::string, std::string> files;

  void start() override {
    if (folder_) return;
    guard_.emplace();
    folder_ = api::RunFolder::claim(path_, identity, options_.resume);
    for (const auto& [name, text] : std::exchange(files, {})) write_file(path_ / name, text);
    options_.runner.note("training in {}", path_.string());
  }

  void start_as_secondary_rank() override { guard_.emplace(); }

  Path checkpoint(const std::string& stage) const override { return folder().checkpoint(stage); }
  void write_log(const std::string& stage, const std::vector<model::LogEntry>& entries) override {
    folder().write_log(stage, entries);
  }

  const api::RunFolder& folder() const { return folder_.value(); }

 private:
  const TrainOptions& options_;
  Path path_;
  std::optional<StopGuard> guard_;
  std::optional<api::RunFolder> folder_;
};

Outcome train_supernet_run(const api::RunConfig& config, const TrainOptions& options, FolderJournal& journal) {
  const auto start = [&](std::uint64_t images) {
    journal.identity = config.identity;
    journal.identity["images"] = fmt::format("{:016x}", images);
    journal.files["config.yaml"] = config.resolved;
    journal.start();
    return journal.folder().path() / neural::supernet_file_name;
  };
  neural::SupernetTraining training = config.supernet;
  training.job = config.resolved + options.out.string();
  const auto trained =
      api::require_backend("a supernet")
          .train_supernet(space::make_space(config.space), training, start, {options.runner, journal, config.fit.seed});
  if (!trained) return {.silent = true};
  const neural::SupernetResult& result = *trained;
  write_file(journal.folder().metrics(), dump(result) + '\n');

  constexpr std::size_t classes_for_tasks = 20;  // A sampled task has up to so many.
  std::string text =
      fmt::format("Top-1 accuracy on {} held-out images of {} classes\n", result.held_out, result.classes);
  for (const auto& [subnet, resolution, accuracy] : result.subnets)
    text += fmt::format("  the {} subnet at {}: {:.1f}%\n", subnet, resolution, accuracy);
  text += fmt::format("To make labels:\n  {} measure accuracy --supernet {} --images FOLDER -n 400{} -o labels.csv\n",
                      shell_word(program_name()), shell_word(journal.folder().path().string()),
                      result.classes >= classes_for_tasks ? " --tasks 300" : "");
  return {text, result};
}

Outcome train_models(const TrainOptions& options, FolderJournal& journal) {
  const Runner& runner = options.runner;
  const api::PreparedRun run = api::prepare_run({options.config, options.overrides}, runner);
  const api::RunConfig& config = run.config;
  journal.identity = run.identity;
  journal.files = run.rows.files();
  journal.files["config.yaml"] = config.resolved;
  const api::TrainedModels trained = api::train_and_judge(run, journal, runner);
  return conclude_run(journal.folder(), trained, run, runner);
}

/// Trains what the config lists, judges it on the held-out rows and exports it. All input is checked before anything is
/// written. The JSON is that of metrics.json, and "run".
Outcome train(const TrainOptions& options) {
  const api::RunConfig config = api::read_config({options.config, options.overrides});
  const Path out =
      options.out.empty() ? api::default_run_path(options.config.stem().string(), options.resume) : options.out;
  FolderJournal journal(options, out);
  try {
    return config.supernet.images.empty() ? train_models(options, journal)
                                          : train_supernet_run(config, options, journal);
  } catch (const Interrupted& stop) {
    throw Interrupted(fmt::format("{}; to go on, run the same command with --out {} --resume", stop.what(),
                                  shell_word(out.string())));
  }
}

}  // namespace

void add_train(CLI::App& app) {
  const Command command(app, "train", "Train from a config, evaluate on held-out rows, and export",
                        "train configs/accuracy.yaml --set data.table=mine.csv --out runs/mine", train);
  TrainOptions& options = command.options();
  command.need("CONFIG", options.config, "A YAML file");
  command.take_overrides(options.overrides);
  command.take_output(OutputKind{}, "The run folder (default: a new one in runs/)");
  command.app().add_flag("--resume", options.resume, "Go on from the run's checkpoint");
  command.take_network();
  command.take_runner(options.runner);
  command.take_precision(options.runner);
}

}  // namespace archcast::cli
