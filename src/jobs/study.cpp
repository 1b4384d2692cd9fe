#include "jobs/study.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/parallel.hpp"
#include "core/signals.hpp"
#include "core/version.hpp"
#include "io/csv.hpp"
#include "jobs/study_report.hpp"
#include "nn/predictor.hpp"
#include "train/mlp.hpp"

namespace archcast {
namespace {

namespace fs = std::filesystem;

/// The first `size` rows as a run would get them, with some of them for validation.
TrainingData training_data(const StudyGroup& group, std::size_t size, const RunConfig& config) {
  const SpacePtr space = make_space(config.space);
  TrainingData data{config.space, space->shape().default_resolution};
  const auto is_valid = [](std::size_t row) { return row % 8 == 7; };
  if (!group.layers.empty()) {
    data.profile = {{{group.label.name, group.context, 1, {size}}}};
    for (std::size_t row = 0; row < size; ++row)
      data.profile->examples.push_back({.level = Level::layer,
                                        .layers = {group.layers[row]},
                                        .valid = is_valid(row),
                                        .values = {{0, {group.values[row]}}}});
    return data;
  }
  Examples& examples =
      data.examples.emplace(Examples{{.space = config.space, .labels = {group.label}, .heads = {{group.label.name}}}});
  examples.train.heads.resize(1);
  examples.valid.heads.resize(1);
  for (std::size_t row = 0; row < size; ++row) {
    Examples::Set& set = is_valid(row) ? examples.valid : examples.train;
    set.heads.front().examples.push_back(std::ssize(set.tasks));
    set.heads.front().values.push_back(group.values[row]);
    set.architectures.push_back(group.architectures[row]);
    set.tasks.push_back(0);
  }
  return data;
}

/// Trains and exports a run in `scratch`, and predicts with the export.
std::vector<double> predict_by_archcast(const StudyGroup& group, std::size_t size, RunConfig config,
                                        const ComputeOptions& compute, const Path& scratch) {
  const auto most_steps = static_cast<int>(std::min<std::size_t>(300 + (2 * size), 1'000'000));
  for (LoopOptions* loop : {&config.layer_model.loop, &config.predictor.loop})
    loop->steps = std::min(loop->steps, most_steps);
  fs::remove_all(scratch);
  const RunFolder folder = RunFolder::claim(scratch, Json::object(), false);
  train_predictor(training_data(group, size, config), config.predictor, config.layer_model, folder, compute,
                  config.seed);
  Predictor predictor(folder.exported("predictor"), compute);
  const auto estimates =
      group.layers.empty()
          ? predictor.predict(std::span(group.architectures).subspan(group.training_rows), {}, {0}).front()
          : predictor.predict_layers(std::span(group.layers).subspan(group.training_rows), 0);
  std::vector<double> predicted;
  for (const Estimate& estimate : estimates) predicted.push_back(estimate.value);
  return predicted;
}

std::vector<double> predict_by_regressor(const StudyGroup& group, const StudyFit& fit, std::uint64_t seed) {
  constexpr std::array regressors{predict_by_xgboost,
                                  predict_by_extra_trees,
                                  predict_by_decision_tree,
                                  predict_by_least_squares,
                                  predict_by_neighbours,
                                  predict_by_svr,
                                  predict_by_mlp};
  auto predicted = regressors.at(static_cast<int>(fit.model))(group.regression(fit.size, seed));
  for (double& value : predicted) value = group.restore(value);
  return predicted;
}

/// study.json: what is being studied, and the fits that are done.
class Journal {
 public:
  Journal(const Path& folder, const Json& identity) : file_(folder / "study.json") {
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
    if (const std::string change = first_change(stored.value("identity", Json()), identity); !change.empty())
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
void run_fits(std::vector<StudyFit> fits, const StudyData& data, const RunConfig& config, const StudyOptions& options,
              Journal& journal) {
  std::ranges::stable_sort(fits, std::greater(), &StudyFit::size);  // so that no long fit is left for last
  std::array<std::deque<StudyFit>, 2> queues;
  for (const StudyFit& fit : fits) queues[fit.model == StudyModel::archcast ? 0 : 1].push_back(fit);
  const ComputeOptions compute{options.compute.device, 1};
  check_device(compute);
  const Path scratch = options.out / ".run";
  Progress progress("fitting", fits.size());
  std::mutex mutex;
  const int threads = thread_count(options.compute.threads);
  parallel_for(threads, threads, [&](std::size_t worker) {
    for (std::unique_lock lock(mutex); !stop_requested();) {
      auto& queue = worker == 0 && !queues[0].empty() ? queues[0] : queues[1];
      if (queue.empty()) return;
      const StudyFit fit = queue.front();
      queue.pop_front();
      lock.unlock();
      const StudyGroup& group = data.groups[fit.group];
      const Stopwatch clock;
      const auto predicted = with_place([&] { return fmt::format("{} from {} samples", group.title(), fit.size); },
                                        [&] {
                                          return fit.model == StudyModel::archcast
                                                     ? predict_by_archcast(group, fit.size, config, compute, scratch)
                                                     : predict_by_regressor(group, fit, config.seed);
                                        });
      Json result = judge_fit(group, predicted, clock.seconds());
      lock.lock();
      journal.record(fit, std::move(result));
      progress.advance();
    }
  });
  fs::remove_all(scratch);
  throw_if_stopped();
}

}  // namespace

Outcome study(const StudyOptions& options) {
  const StudyConfig config = read_study_config(options.config, options.overrides);
  const StudyData data = gather_study(config);
  for (const std::string& reason : data.skipped) warn("skipped {}", reason);
  if (data.groups.empty())
    fail("{}: no hardware, workload and label has enough rows to study", options.config.string());
  Json identity = config.run.identity;
  std::vector<StudyFit> fits;
  Strings samples;
  for (std::size_t index = 0; index < data.groups.size(); ++index) {
    const StudyGroup& group = data.groups[index];
    identity[fmt::format("group {}", index + 1)] = fmt::format(
        "{} ({:016x})", group.title(), fingerprint(samples.emplace_back(format_csv(tabulate_samples(group)))));
    for (const StudyModel model : config.models) {
      for (const std::size_t size : group.sizes) fits.push_back({index, model, size});
    }
  }

  check_output(options.out / "study.json");
  fs::create_directories(options.out);
  const Lock lock(options.out);
  const StopGuard guard;
  Journal journal(options.out, identity);
  write_file(options.out / "config.yaml", config.run.resolved);
  for (std::size_t index = 0; index < samples.size(); ++index)
    write_file(options.out / fmt::format("samples/{}.csv", index + 1), samples[index]);
  std::vector<StudyFit> missing = fits;
  if (const auto done =
          std::erase_if(missing, [&](const StudyFit& fit) { return journal.results().contains(fit.key()); });
      done > 0)
    note("resuming: {} of {} fits are done", done, fits.size());
  try {
    run_fits(missing, data, config.run, options, journal);
  } catch (const Interrupted&) {
    journal.save();
    throw Interrupted(fmt::format("stopped and saved after {}; the same command does the rest",
                                  count_of(journal.results().size(), "fit")));
  }
  journal.save();
  return report_study(options.out, data, fits, journal.results());
}

}  // namespace archcast
