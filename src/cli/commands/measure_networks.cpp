#include "api/networks/list.hpp"

#include "cli/commands/build.hpp"
#include "cli/commands/ledger.hpp"
#include "cli/commands/measure.hpp"

#include "data/network_rows.hpp"
#include "io/sources.hpp"
#include "measure/engine_runtime.hpp"
#include "measure/shard.hpp"

namespace archcast::cli {
namespace {

/// The network's profile, with the columns that say whose it is. It is empty if the runtime refuses.
data::Frame profile_of(const space::Architecture& architecture, const api::NetworkList& list,
                       const measure::EngineRuntime& runtime, const MeasureOptions& options) {
  const Cells cells = list.cells(architecture);
  const std::string name = list.space->writes_networks() ? list.space->spell(architecture) : cells[0].text();
  data::Frame table;
  try {
    table = runtime.profile(*list.space->runnable_graph_of(architecture, options.runner), options.batch,
                            options.timing().repeats, options.fastest);
  } catch (const UserError& error) {
    options.runner.warn("{} has no profile: {}", name, error.what());
  }
  table.fill_column("network", architecture.graph || list.space->writes_networks()
                                   ? name
                                   : fmt::format("{}@{}", name, cells[1].text()));
  const Strings headers = list.headers();
  for (std::size_t at = 1; architecture.graph && at <= data::model_input_columns.size(); ++at)
    table.fill_column(headers[at], cells[at]);
  api::drop_blank_columns(table);
  return table;
}

Outcome time_or_emit(MeasureOptions options) {
  if (!options.sources.empty()) options.table = options.sources.front();
  if (options.out.empty() == options.emit.empty())
    fail("give either -o to time the networks here, or --emit to write them out");
  const data::Database listed =
      api::read_selection(options, {.inputs = options.inputs, .networks_first = true}, options.sources);
  if (options.sources.size() > 1 && !data::network_column(listed.labels))
    fail("name one table of architectures; only ONNX files can be several");
  if (!options.emit.empty()) {
    options.build.batch = options.batch;
    options.build.seed = options.seed;
    return emit_networks(options, options.build, options.emit, options.hardware);
  }

  const measure::Shard shard = measure::Shard::choose(options.shard);
  api::NetworkList list(options, listed, shard.output(options.out));
  list.architectures = shard.of(list.architectures);
  if (options.profile && !options.runtime.is_onnx_runtime(*list.space))
    fail("--profile needs the runtime {}, and cannot go with --command or another runtime", measure::onnx_runtime);
  const auto runtime = api::make_runtime(options.runtime, *list.space, options.seed, options.runner);
  Ledger ledger(options, runtime->machine(), &data::Database::labels, list.headers());
  std::map<std::string, std::string> fixed;
  if (!list.space->writes_networks())
    fixed = {{"space", list.space->name()}, {"batch", list.space->has_layers() ? std::to_string(options.batch) : ""}};
  const std::size_t known = list.skip(ledger.earlier(fixed));
  if (options.profile && known > 0)
    options.runner.warn("the {} timed earlier are not profiled now; to profile them, name another output",
                        count_of(known, "network"));

  measure::Timer timer(*runtime, options.timing(), options.runner);
  const auto time = [&](std::size_t first, std::size_t count) {
    return timer.time_networks(*list.space, std::span(list.architectures).subspan(first, count), options.batch);
  };
  Ledger::Profiler profile;
  if (options.profile)
    profile = [&](std::size_t item) {
      return profile_of(list.architectures[item], list, dynamic_cast<measure::EngineRuntime&>(*runtime), options);
    };
  Outcome outcome = ledger.record(
      list.architectures.size(), known, time, [&](std::size_t item) { return list.cells(list.architectures[item]); },
      profile);
  outcome.json["failed"] = outcome.json["failed"].get<std::size_t>() + list.unreadable;
  return outcome;
}

}  // namespace

Outcome measure_networks(const MeasureOptions& options) { return time_or_emit(options); }

}  // namespace archcast::cli
