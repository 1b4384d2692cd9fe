#include "api/shrinking/shrinking.hpp"

#include "api/calls.hpp"
#include "api/config/config.hpp"
#include "api/networks/timing_rows.hpp"
#include "api/run/folder.hpp"
#include "api/shrinking/account.hpp"
#include "api/shrinking/exploration.hpp"
#include "api/shrinking/finals.hpp"
#include "api/shrinking/sample_sets.hpp"
#include "api/training/training.hpp"
#include "data/conditions.hpp"
#include "data/serial.hpp"
#include "io/csv.hpp"
#include "model/operators/fitting.hpp"
#include "model/regressors/cost_regressor.hpp"
#include "model/subnets/preparing.hpp"
#include "space/registry.hpp"
#include "space/subnets.hpp"

namespace archcast::api {
namespace {

constexpr const char* shrunk_key = "model to shrink";
constexpr const char* log_name = "subnets.csv";

/// Where latencies come from.
struct LatencySource {
  std::unique_ptr<measure::Runtime> runtime;  ///< Null if they are only predicted.
  model::Predictor devices;
  std::vector<const model::Output*> heads;  ///< Of those, the ones to start from.
  std::string hardware;
  std::string description;

  explicit LatencySource(const ShrinkRequest& request)
      : devices(load_predictor(
            find_shipped(request.device.empty() ? "models/onnx-latency.safetensors" : request.device), request.runner)),
        heads(model::rate_outputs(devices)),
        hardware(request.hardware) {
    if (devices.space->has_points() || heads.empty())
      fail("{}: it predicts no latency of ONNX models; `measure device` makes a run that does",
           request.device.string());
    if (!request.device.empty()) choose_device(request.device, request.runner.threads);
    if (request.device.empty() || !request.runtime.command.empty() || !request.runtime.name.empty()) {
      runtime = make_runtime(request.runtime, *devices.space, request.seed, request.runner);
      const measure::Machine machine = runtime->machine();
      if (hardware.empty()) hardware = machine.short_name;
      description = machine.runtime == "command"
                        ? "by your command"
                        : fmt::format("in {}, on {}", machine.library, count_of(machine.threads, "thread"));
    }
  }

  void choose_device(const Path& run, int threads) {
    Strings names;
    for (const model::Output* head : heads) names.push_back(head->context);
    if (hardware.empty() && names.size() == 1) hardware = names.front();
    if (!position(names, hardware))
      fail("{}: it knows {}; choose one with {}", run.string(), listing(names, "and"), option_name("hardware"));
    heads = {heads[position(names, hardware).value()]};
    const auto learned = parse_integer(data::Setup::parse(hardware, heads.front()->conditions).conditions["threads"]);
    if (threads > 0 && learned && *learned != threads)
      fail("{}: it was measured on {}, and {} is {}", run.string(), count_of(*learned, "thread"),
           option_name("threads"), threads);
  }
};

std::uint64_t fingerprint_of(const graph::edit::Model& model) {
  std::uint64_t print = fingerprint(model.shell, model.nodes.size());
  for (const auto& [name, constant] : model.constants)
    print = mix_seed(print, std::hash<std::string>()(constant.bytes()));
  return print;
}

/// Scores the original on a few samples. So those that it cannot take, and a goal that they cannot judge, are refused
/// before the long work.
void check_samples(const graph::edit::Model& model, const std::vector<io::Sample>& samples,
                   const engine::OnnxEnvironment& environment, const ShrinkGoal& goal, const ShrinkRequest& request) {
  constexpr std::size_t few = 4;
  const auto session =
      with_place([&] { return request.model.string(); },
                 [&] { return std::make_unique<engine::OnnxSession>(environment, engine::OnnxModel{request.model}); });
  const measure::Scorer scorer(model, *session, {samples.begin(), samples.begin() + few}, {});
  const Subnet original{.values = scorer.score(*session, few)};
  if (!request.has_own_labels()) goal.check_labels(original);
  if (original.values.contains(measure::pixel_agreement_label) &&
      std::ranges::count(goal.qualities, measure::agreement_label, &search::Bound::label) > 0)
    request.runner.warn(
        "agreement is taken along the last axis. If the output has a channel for each class, limit {} instead",
        measure::pixel_agreement_label);
}

RunFolder claim_shrinking_folder(const ShrinkRequest& request, const Json& identity) {
  const Path& out = request.out;
  if (std::filesystem::exists(out) && !std::filesystem::relative(request.model, out).string().starts_with(".."))
    fail("{}: it holds the model itself; choose another {}", out.string(), option_name("out"));
  if (RunFolder::is_run(out) && !RunFolder::open(out).identity().contains(shrunk_key))
    fail("{}: it already holds a run; choose another {}", out.string(), option_name("out"));
  // An attempt that ended before it scored anything need not stand in the way of the next.
  if (RunFolder::is_run(out) && !request.resume && !std::filesystem::exists(out / log_name) &&
      !std::filesystem::exists(out / front_folder_name)) {
    const Lock lock(out);
    std::filesystem::remove_all(out / space::supernet_setting);
    std::filesystem::remove(out / "run.json");
  }
  return RunFolder::claim(out, identity, request.resume);
}

/// Fits the run's model to every subnet that was scored, so that other commands take the folder as any run.
void save_subnet_model(const Subnets& subnets, const SubnetTable& table, const space::Space& space,
                       const ShrinkGoal& goal, const std::string& hardware, const RunFolder& folder,
                       const ShrinkRequest& request) {
  Subnets rows = subnets;
  Json labels = Json::object();
  for (Subnet& row : rows) {
    std::erase_if(row.values, [](const auto& entry) {
      return entry.first == speedup_label || std::ranges::count(model::exact_cost_names, entry.first) > 0;
    });
    for (auto& [name, value] : row.values) {
      value = {value.value};
      labels[name] = Json::object();
    }
  }
  if (labels.contains(data::accuracy_label)) labels[data::accuracy_label]["per"] = "none";
  const Json declared{{measure::agreement_label, {{"better", data::Direction::maximize}, {"low", 0}, {"high", 100}}},
                      {measure::cosine_label, {{"better", data::Direction::maximize}, {"low", -1}, {"high", 1}}},
                      {measure::distortion_label, {{"better", data::Direction::minimize}, {"low", 0}}}};
  for (const auto& [name, declaration] : declared.items()) {
    if (labels.contains(name)) labels[name] = declaration;
  }
  labels[goal.objective.label]["better"] = goal.objective.direction;
  data::Frame frame = table.of(rows);
  frame.remove_column(frame.require(speedup_label));
  frame.fill_column("hardware", hardware);
  frame.set_source((folder.path() / log_name).string());
  SilentObserver silent(request.runner);
  const Json settings{{"space", space_setting(space.spec())},
                      {"seed", request.seed},
                      {"data.labels", labels},
                      {"data.keep_failed", true},
                      {"split.by", "row"},
                      {"model.network", "if_needed"}};
  try {
    const Run run =
        fit({.table = io::Input(std::move(frame)), .config = {.values = settings}, .runner = {.observer = &silent}});
    run.rows.write(folder.path());
    run.write_models(folder);
  } catch (const UserError& error) {
    request.runner.warn("the subnets are saved, but no predictor could be fitted to them: {}", error.what());
  }
}

}  // namespace

ShrinkResult shrink(const ShrinkRequest& request) {
  Runner runner = request.runner;
  runner.threads = 0;
  const ShrinkGoal goal(request);
  const graph::edit::Variations variations = graph::edit::Variations::only(request.only);
  if (!request.score_command.empty() && request.score_command.find("{}") == std::string::npos)
    fail("{} needs {{}} where the ONNX file goes", option_name("score"));
  const auto of_model = [&](const auto& work) { return with_place([&] { return request.model.string(); }, work); };
  std::optional model = graph::load_model(request.model);
  of_model([&] { model::check_shrinkable(*model); });
  const SampleSets samples(request, runner);
  const LatencySource latency(request);
  // Each core runs a call of its own.
  const engine::OnnxEnvironment environment({.library = request.runtime.onnx.library});

  std::vector<io::Sample> for_search = samples.for_search();
  check_samples(*model, for_search, environment, goal, request);

  const Json identity{
      {shrunk_key, request.model.filename().string()},
      {"fingerprint of the weights", fmt::format("{:016x}", fingerprint_of(*model))},
      {"fingerprint of the samples", fmt::format("{:016x}", samples.fingerprint())},
      {"seed", request.seed},
      {"only", request.only},
      {"score", request.score ? "a function" : fmt::format("{:08x}", fingerprint(request.score_command) >> 32U)},
      {"hardware", latency.hardware}};
  const RunFolder folder = claim_shrinking_folder(request, identity);
  const Path supernet_folder = request.out / space::supernet_setting;
  if (!graph::edit::Supernet::is_in(supernet_folder))
    of_model([&] {
      model::prepare_supernet(std::move(*model), variations, samples.for_refitting(), *samples.timed_graph().sample,
                              environment, supernet_folder, runner);
    });
  model.reset();
  const graph::edit::Supernet supernet = graph::edit::Supernet::load(supernet_folder);
  const space::SpacePtr space = of_model([&] { return space::make_space(space::subnets_of_run(request.out).value()); });
  runner.note("{}", describe_structure(supernet.structure));

  Bench bench(request, supernet, samples.timed_graph(), environment, latency.runtime.get(), runner);
  bench.use_samples(std::move(for_search));
  const std::size_t search_calls = bench.calls();
  CostModel costs(supernet, latency.heads, runner);
  const SubnetTable table(space, supernet.structure);
  Exploration exploration(request, supernet.structure, goal, bench, costs, table, request.out / log_name, runner);
  exploration.run();

  bench.use_samples(samples.held_out());
  const Finals finals = hold_finals(exploration.subnets(), supernet.structure, goal, bench, request.out, runner);
  exploration.anchor_latencies(finals.original[data::latency_label]);
  folder.remove_model();
  ShrinkResult result{table.of(finals.front)};
  result.front.set_column("file", finals.files);
  result.front.fill_column("hardware", latency.hardware);
  result.best = result.front.select(finals.chosen && finals.is_met ? Indices{*finals.chosen} : Indices());
  result.best.fill_column("file", best_network_name);
  io::write_csv(request.out / "front.csv", result.front);
  if (!result.best.empty()) io::write_csv(request.out / "best.csv", result.best);

  const model::DistortionModel distortion = exploration.distortion_model();
  const Account account{request.model.filename().string(),
                        supernet.structure,
                        goal,
                        finals,
                        exploration.subnets(),
                        distortion,
                        latency.hardware,
                        latency.description,
                        {samples.for_refitting().count, search_calls, bench.calls()}};
  result.findings = account.findings();
  result.summary = account.summary();
  result.miss = account.miss();
  write_file(folder.report(), account.page());
  save_subnet_model(exploration.subnets(), table, *space, goal, latency.hardware, folder, request);
  return result;
}

}  // namespace archcast::api
