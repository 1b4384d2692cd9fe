#include "api/study/optimization.hpp"

#include <set>
#include "api/study/trial_loop.hpp"
#include "api/training/adaptation.hpp"
#include "api/training/training.hpp"
#include "data/serial.hpp"
#include "io/csv.hpp"

namespace archcast::api {
namespace {

/// Null if there is a command. Otherwise the request then says what the runtime measures.
std::shared_ptr<measure::Runtime> set_up_runtime(const Runs& start, OptimizeRequest& request) {
  if (trim(request.command).empty() == request.runtime.name.empty())
    fail("give either {} or {}", option_name("command"), option_name("runtime"));
  if (request.runtime.name.empty()) return nullptr;
  const space::SpacePtr space = predictors_of(start, request.space, {}).front().space;
  if (space->has_points()) space->check_builds_graphs();
  std::shared_ptr runtime = make_runtime(request.runtime, *space, request.aim.seed, request.runner);
  if (request.aim.context.hardware.empty()) request.aim.context.hardware = runtime->machine().short_name;
  request.measured_label = data::latency_label;
  request.measures_nothing_else = request.noisy = true;
  return runtime;
}

/// Throws a UserError if the trials could not tell what the aim needs.
void check_measurable(const search::Optimizer& optimizer, bool by_runtime) {
  const auto& quantities = optimizer.quantities();
  if (std::ranges::all_of(quantities, &search::SurrogateModel::is_exact))
    fail("costs such as macs need no trials; use `search`, or name a label to measure");
  bool needs_latency = false;
  for (const search::SurrogateModel& quantity : quantities) {
    const search::PriorSources& known = quantity.priors();
    if (TrialLog::is_reserved(optimizer.space(), known.label.name))
      fail("{} cannot be a label, since trials.csv has such a column of its own", excerpt(known.label.name));
    needs_latency = needs_latency || known.label.name == data::latency_label;
    if (by_runtime && known.label.name != data::latency_label && !known.prediction)
      fail("a runtime measures only {}, and no run predicts {}{}", data::latency_label, excerpt(known.label.name),
           known.refusal.empty() ? "" : ": " + known.refusal);
  }
  if (by_runtime && !needs_latency)
    fail("a runtime measures {0}, which is neither a goal nor limited; give {1} {0}=MAX or {2} {0}",
         data::latency_label, option_name("limit"), option_name("minimize"));
}

RunFolder claim_folder(Study& study, const OptimizeRequest& request) {
  check_measurable(study.optimizer(), !request.runtime.name.empty());
  const search::Aim& aim = study.aim();
  const auto& [label, direction] = aim.objectives.front();
  // What may not change when the folder is resumed. The limits and further goals may, since the trials hold whatever
  // they are. These spellings are part of the folder's format.
  const Json identity{{"optimize", (direction == data::Direction::maximize ? "--maximize " : "--minimize ") +
                                       search::quantity_key(*study.space(), label)},
                      {"space", study.space()->spec()},
                      {"task", aim.context.task_name()},
                      {"hardware", aim.context.hardware},
                      {"runtime", request.runtime.name},
                      {"--table", request.earlier.path().filename().string()}};
  return RunFolder::claim(request.out, identity, request.resume);
}

}  // namespace

Optimization::Optimization(const Runs& start, OptimizeRequest request)
    : start_(start),
      request_(std::move(request)),
      runtime_(set_up_runtime(start, request_)),
      study_(start, request_, request_.runner),
      folder_(claim_folder(study_, request_)),
      log_(request_.out / "trials.csv", study_.space(), study_.aim().context) {
  // A run may need known features, which trials.csv does not hold. The candidates have them.
  const bool needs_features = !start.empty() && !start.front()->predictor.features.structure->known().empty();
  const std::set<space::Architecture> candidates(study_.aim().candidates.begin(), study_.aim().candidates.end());
  for (const auto& [number, logged] : log_.trials()) {
    search::Trial trial = logged.trial;
    if (needs_features && !candidates.contains(trial.architecture))
      fail("{}: {} is no longer among the candidates", log_.file().string(), study_.space()->spell(trial.architecture));
    if (needs_features) trial.architecture = *candidates.find(trial.architecture);
    study_.optimizer().tell(trial);
  }
}

void Optimization::run_trials() {
  const Runner& runner = request_.runner;
  const double timeout_s = request_.timeout_s > 0 ? request_.timeout_s : INFINITY;
  const TrialWork work =
      runtime_ ? runtime_work(runtime_, study_.space(), runner)
               : command_work(request_.command, timeout_s, request_.out / "trials", study_.optimizer(), runner);
  api::run_trials(study_.optimizer(), work, log_, request_.budget, request_.workers, runner);
  if (std::ssize(log_.trials()) < request_.budget)
    runner.note("stopped after {}, since no untried architecture is left within the limits",
                count_of(log_.trials().size(), "trial"));
}

bool Optimization::save_model() {
  folder_.remove_model();
  data::Frame trials = log_.table(study_.earlier_trials());
  const Path file = study_.earlier_trials().empty() ? log_.file() : folder_.path() / "all-trials.csv";
  if (file != log_.file()) io::write_csv(file, trials);
  trials.set_source(file.string());
  try {
    const Run run = fit_to_trials(io::Input(std::move(trials)));
    run.rows.write(folder_.path());
    run.write_models(folder_);
  } catch (const UserError& error) {
    request_.runner.warn("the trials are saved, but no model could be fitted to them: {}", error.what());
    return false;
  }
  return true;
}

Run Optimization::fit_to_trials(const io::Input& trials) {
  // Warnings would be about a model that the user has not asked about yet. Its verdicts are stored with it.
  SilentObserver silent(request_.runner);
  const Runner quiet{.device = request_.runner.device, .threads = request_.runner.threads, .observer = &silent};
  const search::Optimizer& optimizer = study_.optimizer();
  // Adapting adds a named task or hardware. Trials that have no such name get a model of their own.
  const auto source = std::ranges::find_if(start_, [&](const Run* run) {
    return run->predictor.features.structure->known().empty() &&
           std::ranges::all_of(optimizer.quantities(), [&](const search::SurrogateModel& quantity) {
             const data::LabelSpec* label = run->predictor.find_label(quantity.label().name);
             return !quantity.is_measured() || (label != nullptr && !log_.context().name(label->per).empty());
           });
  });
  if (source != start_.end())
    return adapt(**source, {.table = trials, .update = true, .runner = quiet, .seed = request_.aim.seed}).run;

  Json labels = Json::object();
  for (std::size_t at = 0; at < optimizer.quantities().size(); ++at) {
    const data::LabelSpec& label = optimizer.quantities()[at].label();
    const auto direction = at < optimizer.goals().size() ? optimizer.goals()[at].direction : label.direction;
    if (optimizer.quantities()[at].is_measured()) labels[label.name]["better"] = direction ? Json(*direction) : Json();
  }
  // A trial says itself whether it has failed, so even a very poor result is a real one.
  const Json settings{{"space", space_setting(study_.space()->spec())},
                      {"seed", request_.aim.seed},
                      {"data.labels", labels},
                      {"data.keep_failed", true},
                      {"split.by", "row"},
                      {"model.network", "if_needed"}};
  return fit({.table = trials, .config = {.values = settings}, .runner = quiet});
}

}  // namespace archcast::api
