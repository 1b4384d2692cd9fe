#include "api/study/trial_work.hpp"

#include <algorithm>

#include "api/study/trial_lines.hpp"
#include "core/shell.hpp"
#include "data/network_rows.hpp"
#include "engine/onnx_model.hpp"
#include "measure/timing.hpp"

namespace archcast::api {
namespace {

Json describe_for_command(const space::Space& space, const space::Architecture& architecture) {
  const Strings headers = space.headers();
  const Cells cells = space.cells(architecture);
  Json object = Json::object();
  for (std::size_t at = 0; at < cells.size(); ++at) {
    // Of a file's columns, only its shapes are always there.
    if (!architecture.graph || !cells[at].blank() || headers[at] == data::input_shape_column)
      object[headers[at]] = cells[at].json();
  }
  if (architecture.graph) object["arch"] = std::filesystem::absolute(architecture.graph->file).string();
  if (const std::string subnet = space.subnet_arguments(architecture); !subnet.empty())
    object["subnet"] = parse_json(subnet);
  return object;
}

}  // namespace

TrialWork command_work(const std::string& command, double timeout_s, int steps, const Path& folder,
                       const search::Optimizer& optimizer, const Runner& runner) {
  return [=, &space = optimizer.space(), quantities = optimizer.priors()](const space::Architecture& architecture,
                                                                          const TrialPlace& place) {
    const auto file = [&](const char* ending) { return folder / fmt::format("{}.{}", place.number, ending); };
    Json description = describe_for_command(space, architecture);
    std::optional<TemporaryFolder> scratch;
    if (space.shape().networks == space::NetworkSource::trained) {
      const Path subnet = scratch.emplace().path() / "subnet.onnx";
      space.write_network(architecture, subnet, runner);
      description["file"] = subnet.string();
    }
    write_file(file("json"), dump(description, -1) + '\n');
    // Python would otherwise hold its lines back until a trial is over.
    const Strings variables{fmt::format("ARCHCAST_TRIAL={}", place.number),
                            fmt::format("ARCHCAST_WORKER={}", place.worker), "PYTHONUNBUFFERED=1"};
    TrialLines lines(space, quantities, steps > 0);
    bool goes_on = true;
    bool has_reported = false;
    const auto on_line = [&](std::string_view line) {
      const std::optional<search::Reading> reading = lines.add(line);
      if (!reading) return true;
      if (std::exchange(has_reported, true) && reading->step > steps) {
        runner.warn("trial {} went on beyond the {} of {}, so it was ended there", place.number, steps,
                    option_name("steps"));
        return false;
      }
      return goes_on = place.report(*reading);
    };
    const ShellResult result =
        run_shell({command, timeout_s, file("json"), file("out"), file("err"), variables, on_line}, runner);
    try {
      if (!result.failure.empty()) throw UserError(result.failure);
      return goes_on ? lines.final_labels() : search::Labels();
    } catch (const UserError& error) {
      fail("{}{}", error.what(), quote_last_lines(result));
    }
  };
}

TrialWork runtime_work(std::shared_ptr<measure::Runtime> runtime, space::SpacePtr space, const Runner& runner) {
  // Nothing else is timed in between, so it takes many passes to outlast a slow spell of the machine.
  constexpr int passes = 21;
  const auto timer = std::make_shared<measure::Timer>(*runtime, measure::TimingOptions{passes}, runner);
  return [runtime = std::move(runtime), timer, space = std::move(space), runner](
             const space::Architecture& architecture, const TrialPlace& /*place*/) {
    const measure::Timing timing = timer->time_networks(*space, {&architecture, 1}, 1).front();
    if (!timing.error.empty() || runner.cancelled()) throw UserError(timing.error);
    return search::Labels{{data::latency_label, Value::rounded(timing.median_ms, 6).number().value()}};
  };
}

}  // namespace archcast::api
