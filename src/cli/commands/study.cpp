#include <algorithm>
#include <deque>
#include <mutex>

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/run/folder.hpp"
#include "cli/command.hpp"
#include "cli/commands/study_input.hpp"
#include "cli/commands/study_report.hpp"
#include "cli/signals.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "core/version.hpp"
#include "io/csv.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

struct ComparisonOptions {
  Path config;
  Strings overrides;  ///< KEY=VALUE
  Path out;
  Runner runner = console_runner();
};

namespace fs = std::filesystem;

std::vector<double> predict_held_out(const analysis::StudyGroup& group, const StudyFit& fit,
                                     const api::RunConfig& config, const Runner& runner) {
  if (fit.model == analysis::StudyModel::archcast) {
    model::FitOptions options = config.fit;
    if (options.network == model::NetworkUse::automatic && !api::has_backend())
      options.network = model::NetworkUse::if_needed;
    return analysis::predict_by_archcast(group, fit.size, space::make_space(config.space), options,
                                         api::backend_networks(), runner);
  }
  constexpr std::array classical{analysis::predict_by_xgboost,       analysis::predict_by_extra_trees,
                                 analysis::predict_by_decision_tree, analysis::predict_by_least_squares,
                                 analysis::predict_by_neighbours,    analysis::predict_by_svr};
  const eval::Regression rows = group.regression(fit.size, config.fit.seed);
  auto predicted = fit.model == analysis::StudyModel::mlp
                       ? api::require_backend("the study's mlp").predict_by_mlp(rows, runner)
                       : classical.at(static_cast<int>(fit.model))(rows);
  for (double& value : predicted) value = group.restore(value);
  return predicted;
}

/// study.json: what is being studied, and the fits that are done.
class StudyLog {
 public:
  StudyLog(const Path& folder, const Json& identity) : file_(folder / "study.json") {
    content_ = {
        {"format", "archcast-study"}, {"version", study_version}, {"identity", identity}, {"fits", Json::object()}};
    if (!fs::exists(file_)) {
      if (!list_folder(folder).empty())
        fail("{}: this folder holds other files; choose a new or empty one for --out", folder.string());
      save();
      return;
    }
    const Json stored = parse_json(read_file(file_));
    if (!stored.is_object() || !stored.value("version", Json()).is_number() ||
        !stored.value("fits", Json()).is_object())
      fail("{}: the file is cut short or damaged", file_.string());
    check_version(file_.string(), "study", stored["version"].get<long>(), study_version);
    if (const std::string change = api::first_change(stored.value("identity", Json()), identity); !change.empty())
      fail("{}: it holds another study, whose {}; choose another --out", folder.string(), change);
    content_["fits"] = stored["fits"];
  }

  const Json& results() const { return content_["fits"]; }

  void record(const StudyFit& fit, Json result) {
    content_["fits"][fit.key()] = std::move(result);
    if (unsaved_.seconds() > 2) save();
  }

  void save() {
    write_file(file_, dump(content_, -1) + '\n');
    unsaved_ = {};
  }

 private:
  Path file_;
  Json content_;
  Stopwatch unsaved_;
};

/// Each fit runs on one thread. archcast's own models draw from LibTorch's one generator, so they take turns.
void run_fits(std::vector<StudyFit> fits, const analysis::StudyData& data, const api::RunConfig& config,
              const ComparisonOptions& options, StudyLog& log) {
  std::ranges::stable_sort(fits, std::greater(), &StudyFit::size);  // so that no long fit is left for last
  std::array<std::deque<StudyFit>, 2> queues;
  for (const StudyFit& fit : fits) queues[fit.model == analysis::StudyModel::archcast ? 0 : 1].push_back(fit);
  Runner one_thread = options.runner;
  one_thread.threads = 1;
  Progress progress(options.runner, "fitting", fits.size());
  std::mutex mutex;
  const int threads = thread_count(options.runner.threads);
  parallel_for(threads, threads, [&](std::size_t worker) {
    for (std::unique_lock lock(mutex); !stop_requested();) {
      auto& queue = worker == 0 && !queues[0].empty() ? queues[0] : queues[1];
      if (queue.empty()) return;
      const StudyFit fit = queue.front();
      queue.pop_front();
      lock.unlock();
      const analysis::StudyGroup& group = data.groups[fit.group];
      const Stopwatch clock;
      const auto predicted = with_place([&] { return fmt::format("{} from {} samples", group.title(), fit.size); },
                                        [&] { return predict_held_out(group, fit, config, one_thread); });
      Json result = judge_fit(group, predicted, clock.seconds());
      lock.lock();
      log.record(fit, std::move(result));
      progress.advance();
    }
  });
  options.runner.throw_if_cancelled();
}

/// Learning curves of several regressors. Given the folder of the same study, it does only the fits that are missing.
Outcome study(const ComparisonOptions& options) {
  const StudyConfig config = read_study_config({options.config, options.overrides});
  const analysis::StudyData data =
      analysis::gather_study(read_study_data(config.run, options.runner), config.run.fit.layer_labels, config.plan);
  for (const std::string& reason : data.skipped) options.runner.warn("skipped {}", reason);
  if (data.groups.empty())
    fail("{}: no hardware, workload and label has enough rows to study", options.config.string());
  Json identity = config.run.identity;
  std::vector<StudyFit> fits;
  Strings samples;
  for (std::size_t index = 0; index < data.groups.size(); ++index) {
    const analysis::StudyGroup& group = data.groups[index];
    identity[fmt::format("group {}", index + 1)] = fmt::format(
        "{} ({:016x})", group.title(), fingerprint(samples.emplace_back(io::format_csv(tabulate_samples(group)))));
    for (const analysis::StudyModel model : config.plan.models) {
      for (const std::size_t size : group.sizes) fits.push_back({index, model, size});
    }
  }

  check_output(options.out / "study.json");
  fs::create_directories(options.out);
  const Lock lock(options.out);
  const StopGuard guard;
  StudyLog log(options.out, identity);
  write_file(options.out / "config.yaml", config.run.resolved);
  for (std::size_t index = 0; index < samples.size(); ++index)
    write_file(options.out / fmt::format("samples/{}.csv", index + 1), samples[index]);
  std::vector<StudyFit> missing = fits;
  if (const auto done = std::erase_if(missing, [&](const StudyFit& fit) { return log.results().contains(fit.key()); });
      done > 0)
    options.runner.note("resuming: {} of {} fits are done", done, fits.size());
  try {
    run_fits(missing, data, config.run, options, log);
  } catch (const Interrupted&) {
    log.save();
    throw Interrupted(fmt::format("stopped and saved after {}; the same command does the rest",
                                  count_of(log.results().size(), "fit")));
  }
  log.save();
  return report_study(options.out, data, fits, log.results());
}

}  // namespace

void add_study(CLI::App& app) {
  const Command command(app, "study", "Learning curves: how many samples each regressor needs",
                        "study configs/study.yaml --set data.layers=mine.csv --out runs/study", study);
  ComparisonOptions& options = command.options();
  command.need("CONFIG", options.config, "A YAML file");
  command.take_overrides(options.overrides);
  command.need_output(OutputKind{}, "The folder to write, or that of a study to go on with");

  command.take_runner(options.runner);
}

}  // namespace archcast::cli
