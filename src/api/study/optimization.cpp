#include "api/study/optimization.hpp"

#include "api/study/outage.hpp"
#include "api/study/trial_columns.hpp"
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
  const space::SpacePtr space = predictors_of(start, request.space, {.network = request.runner.network}).front().space;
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
    needs_latency = needs_latency || known.label.name == data::latency_label;
    if (by_runtime && known.label.name != data::latency_label && !known.prediction)
      fail("a runtime measures only {}, and no run predicts {}{}", data::latency_label, excerpt(known.label.name),
           known.refusal.empty() ? "" : ": " + known.refusal);
  }
  if (by_runtime && !needs_latency)
    fail("a runtime measures {0}, which is neither a goal nor limited; give {1} {0}=MAX or {2} {0}",
         data::latency_label, option_name("limit"), option_name("minimize"));
}

}  // namespace

Optimization::Optimization(const Runs& start, OptimizeRequest request)
    : start_(start),
      request_(std::move(request)),
      runtime_(set_up_runtime(start, request_)),
      study_(start, request_, request_.runner) {
  check_measurable(study_.optimizer(), runtime_ != nullptr);
  study_.keep_in(request_.out, request_.resume, request_.runtime.name, request_.runner);
  if (request_.retry) {
    study_.retry();
  } else if (const std::vector<int> outage = outage_to_forgive(study_.log()); !outage.empty()) {
    request_.runner.note("the last {} trials failed in a row, so they are cancelled and do not count", outage.size());
    study_.cancel(outage);
  }
}

void Optimization::run_trials() {
  const Runner& runner = request_.runner;
  const double timeout_s = request_.timeout_s > 0 ? request_.timeout_s : INFINITY;
  const TrialWork work = runtime_ ? runtime_work(runtime_, study_.space(), runner)
                                  : command_work(request_.command, timeout_s, request_.steps, request_.out / "trials",
                                                 study_.optimizer(), runner);
  if (!api::run_trials(study_, work, request_.budget, request_.workers, runner))
    runner.note("stopped after {}, since no untried architecture is left within the limits",
                count_of(study_.log().trials().size(), "trial"));
}

bool Optimization::save_model() {
  const StudyFolder& folder = study_.folder();
  folder.run().remove_model();
  const Path file = study_.earlier_trials().empty() ? folder.trials_file() : request_.out / "all-trials.csv";
  TrialTables tables = study_.log().with_earlier(study_.earlier_trials(), study_.aim().context, file);
  if (file != folder.trials_file()) io::write_csv(file, tables.trials);
  tables.trials.set_source(file.string());
  tables.curves.set_source(folder.curves_file().string());
  try {
    const Run run = fit_to_trials(tables);
    run.rows.write(request_.out);
    run.write_models(folder.run());
  } catch (const UserError& error) {
    request_.runner.warn("the trials are saved, but no model could be fitted to them: {}", error.what());
    return false;
  }
  return true;
}

Run Optimization::fit_to_trials(const TrialTables& tables) {
  // Warnings would be about a model that the user has not asked about yet. Its verdicts are stored with it.
  SilentObserver silent(request_.runner);
  const Runner quiet{.device = request_.runner.device, .threads = request_.runner.threads, .observer = &silent};
  const search::Optimizer& optimizer = study_.optimizer();
  // Adapting adds a named task or hardware. Trials that have no such name get a model of their own.
  const auto source = std::ranges::find_if(start_, [&](const Run* run) {
    return run->predictor.features.structure->known().empty() &&
           run->predictor.space->headers() == study_.space()->headers() &&
           std::ranges::all_of(optimizer.quantities(), [&](const search::SurrogateModel& quantity) {
             const data::LabelSpec* label = run->predictor.find_label(quantity.label().name);
             return !quantity.is_measured() || (label != nullptr && !study_.aim().context.name(label->per).empty());
           });
  });
  if (source != start_.end())
    return adapt(**source,
                 {.table = io::Input(tables.trials), .update = true, .runner = quiet, .seed = request_.aim.seed})
        .run;

  Json labels = Json::object();
  for (std::size_t at = 0; at < optimizer.quantities().size(); ++at) {
    const data::LabelSpec& label = optimizer.quantities()[at].label();
    const auto direction = at < optimizer.goals().size() ? optimizer.goals()[at].direction : label.direction;
    if (optimizer.quantities()[at].is_measured()) labels[label.name]["better"] = direction ? Json(*direction) : Json();
  }
  // A trial says itself whether it has failed, so even a very poor result is a real one.
  Json settings{{"space", space_setting(study_.space()->spec())},
                {"seed", request_.aim.seed},
                {"data.labels", labels},
                {"data.keep_failed", true},
                {"split.by", "row"},
                {"model.network", "if_needed"}};
  const bool has_curves = !tables.curves.empty();
  if (has_curves) settings["data.step"] = step_column;
  return fit({.table = io::Input(has_curves ? tables.curves : tables.trials),
              .config = {.values = settings},
              .runner = quiet});
}

}  // namespace archcast::api
