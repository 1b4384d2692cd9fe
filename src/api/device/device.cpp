#include "api/device/device.hpp"

#include <cmath>
#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/device/probing.hpp"
#include "api/networks/timing_rows.hpp"
#include "api/run/folder.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "model/operators/fitting.hpp"
#include "model/regressors/memory_regressor.hpp"
#include "report/device_report.hpp"
#include "space/registry.hpp"

namespace archcast::api {

namespace {

RunFolder claim_device_folder(const Path& out, const std::string& hardware, const measure::Machine& machine) {
  Json identity{{"device", hardware}};
  for (const auto& [header, value] : machine_cells(machine, false)) {
    // A command is known only by its text, which changes with the board's address.
    if (!value.empty() && (header != "library" || machine.runtime != "command")) identity[header] = value;
  }
  if (RunFolder::is_run(out) && !RunFolder::open(out).identity().contains("device"))
    fail("{}: it already holds a run; choose another {}", out.string(), option_name("out"));
  return RunFolder::claim(out, identity, true);
}

data::Frame table_of_probes(const DeviceProbes& probes, const std::string& hardware, const measure::Machine& machine) {
  data::Frame table({"arch", data::latency_label, data::memory_label}, "the probes", "probe");
  for (const DeviceProbe& probe : probes) {
    const std::string name = probe.graph->file.filename().string();
    table.add_row({name, probe.latency_ms, probe.peak_rss_bytes});
    table.graphs[{name, ""}] = probe.graph;
  }
  TimingRequest naming;
  naming.hardware = hardware;
  add_machine(table, naming, machine);
  return table;
}

/// The error of each probe when it was left out, in percent, by kind.
std::map<std::string, std::vector<double>> errors_by_kind(const DeviceProbes& probes,
                                                          const model::HardwareTimings& timings,
                                                          const model::OperatorFit& fit) {
  std::map<std::string, std::vector<double>> errors;
  for (std::size_t at = 0; at < fit.left_out.size(); ++at)
    errors[probes[timings.timed[at].row].kind].push_back(
        100 * std::abs((fit.left_out[at].value / fit.left_out_labels[at]) - 1));
  return errors;
}

Strings device_warnings(const ProbingResult& probing) {
  Strings warnings;
  const auto disturbed = std::ranges::count(probing.timed, true, &DeviceProbe::disturbed);
  // The fit's heavy tails take up a few.
  if (20 * disturbed > std::ssize(probing.timed))
    warnings.push_back(
        fmt::format("the machine was busy, or its speed drifted: {} of {} stayed disturbed when timed again, so "
                    "predictions may be too long",
                    disturbed, count_of(probing.timed.size(), "probe")));
  Strings kinds;
  for (const auto& [kind, reason] : probing.refusals) kinds.push_back(kind);
  if (!kinds.empty())
    warnings.push_back(
        fmt::format("no probe of {} could be timed, so such work is predicted from other work and other devices. The "
                    "first failure: {}",
                    listing(kinds), probing.refusals.begin()->second));
  return warnings;
}

}  // namespace

LearnedDevice measure_device(const DeviceRequest& request) {
  const Stopwatch clock;
  Runner runner = request.runner;
  runner.threads = 0;
  const space::SpacePtr space = space::make_space({space::onnx_space});
  const auto runtime = make_runtime(request.runtime, *space, request.seed, request.runner);
  const measure::Machine machine = runtime->machine();
  const std::string hardware = request.hardware.empty() ? machine.short_name : request.hardware;
  const model::Predictor start =
      request.start == "none"
          ? model::Predictor()
          : load_predictor(find_shipped(request.start.empty() ? "models/onnx-latency.safetensors" : request.start),
                           runner);
  if (start.space && (start.space->has_points() || model::rate_outputs(start).empty()))
    fail("{}: it predicts no latency of ONNX models", request.start.string());
  std::optional<RunFolder> folder;
  if (!request.out.empty()) folder = claim_device_folder(request.out, hardware, machine);

  SilentObserver silent(runner);
  // A fit slows down with the square of its probes, so a longer run should take larger ones rather than many more.
  constexpr double overhead_share = 1.0 / 300;
  ProbePool pool(request.seed, overhead_share * request.seconds, {.observer = &silent});
  const ProbingResult probing = time_probes(
      pool, *runtime, {request.seconds - clock.seconds(), request.seed, folder ? folder->probes() : Path()}, runner);
  const Strings warnings = device_warnings(probing);
  for (const std::string& warning : warnings) runner.warn("{}", warning);

  const data::Frame table = table_of_probes(probing.timed, hardware, machine);
  std::vector<data::LabelSpec> labels{data::default_label(data::latency_label)};
  if (!std::ranges::all_of(table.cells(table.require(data::memory_label)), &Value::blank))
    labels.push_back(data::default_label(data::memory_label));
  const data::Dataset dataset = data::parse_dataset(table, space, labels, runner);
  const model::HardwareTimings timings = model::gather_timings(dataset).begin()->second;
  const model::OperatorFit fit = model::fit_operator_model(hardware, timings, model::rate_outputs(start), true, runner);
  LearnedDevice learned{
      .run = {model::Predictor::for_space(space), unsaved_name, folder ? folder->identity() : Json::object()},
      .hardware = hardware,
      .probes = probing.timed.size()};
  model::Predictor& predictor = learned.run.predictor;
  predictor.outputs = model::fit_memory_models(dataset, runner);
  predictor.outputs.insert(predictor.outputs.begin(), fit.output);
  predictor.labels.assign(labels.begin(), labels.begin() + std::ssize(predictor.outputs));
  learned.run.rows.add_architectures(table, dataset);
  learned.run.keep_used_columns();

  report::Grid kinds{{"kind", "probes", "MAPE % when left out"}};
  std::vector<double> all_errors;
  for (const auto& [kind, errors] : errors_by_kind(probing.timed, timings, fit)) {
    kinds.push_back({kind, std::to_string(errors.size()), report::format_for_prose(mean(errors))});
    all_errors.insert(all_errors.end(), errors.begin(), errors.end());
  }
  learned.left_out_mape = mean(all_errors);
  learned.findings = {
      {"Timed",
       fmt::format("{} in {}{}. When a probe was left out, its predicted time was off by {}% on average.",
                   count_of(learned.probes, "probe"), machine.runtime == "command" ? "your command" : machine.library,
                   machine.threads > 0 ? ", on " + count_of(machine.threads, "thread") : "",
                   report::format_for_prose(learned.left_out_mape))}};
  const eval::DeviceRates rates = eval::device_rates(fit.output);
  if (folder) {
    folder->remove_model();
    learned.run.rows.write(folder->path());
    learned.run.write_models(*folder);
    write_file(folder->report(), report::render_device_html(hardware, rates, learned.findings, warnings, kinds));
  }
  std::ranges::copy(report::device_findings(rates), std::back_inserter(learned.findings));
  return learned;
}

}  // namespace archcast::api
