#include <set>

#include "cli/commands/build.hpp"
#include "cli/commands/ledger.hpp"
#include "cli/commands/measure.hpp"
#include "data/label_table.hpp"
#include "data/network_rows.hpp"
#include "io/sources.hpp"
#include "measure/onnx_runtime.hpp"
#include "measure/shard.hpp"

namespace archcast::cli {
namespace {

/// The networks that one command is to time, and what its output calls each.
class NetworkList {
 public:
  NetworkList(const MeasureOptions& options, const data::Database& listed, Path out)
      : space(choose_space(options, listed)), options_(options), out_(std::move(out)) {
    if (space->has_files()) {
      read_files(listed);
    } else {
      space->check_layers();
      architectures = choose_architectures(options, *space, options.seed);
    }
    architectures = measure::Shard::choose(options.shard).of(architectures);
  }

  Strings headers() const {
    return space->has_files() ? Strings{"arch", data::input_shape_column, "space", data::fingerprint_column}
                              : Strings{"arch", "resolution", "space", "batch"};
  }

  /// The cell under `arch`.
  std::string name_of(const space::Architecture& architecture) const {
    return space->has_files() ? data::path_from(out_, architecture.network->file) : space->format(architecture.choices);
  }

  /// The cell under `input_shape` for a file, and under `resolution` for an architecture.
  std::string size_of(const space::Architecture& architecture) const {
    return space->has_files() ? graph::format_input_shapes(architecture.network->given_shapes)
                              : std::to_string(space->resolution(architecture.numbers));
  }

  Strings cells(const space::Architecture& architecture) const {
    return {name_of(architecture), size_of(architecture), space->name(),
            space->has_files() ? data::format_fingerprint(*architecture.network) : std::to_string(options_.batch)};
  }

  /// Drops those that the earlier rows have, and returns how many that were.
  std::size_t skip(const data::Table& earlier) {
    if (earlier.empty()) return 0;
    if (!space->has_files()) {
      std::set<space::Architecture> measured;
      for (const data::Subject& subject : data::parse_subjects(earlier, *space)) measured.insert(subject.architecture);
      return std::erase_if(architectures, [&](const space::Architecture& one) { return measured.contains(one); });
    }
    // Files go by their paths, since an earlier one may be gone.
    std::map<std::pair<std::string, std::string>, std::size_t> rows;
    for (std::size_t row = 0; row < earlier.rows(); ++row)
      rows[{earlier.text(row, earlier.find("arch")), earlier.text(row, earlier.find(data::input_shape_column))}] = row;
    return std::erase_if(architectures, [&](const space::Architecture& one) {
      const auto found = rows.find({name_of(one), size_of(one)});
      if (found != rows.end()) data::check_unchanged(earlier, found->second, *one.network);
      return found != rows.end();
    });
  }

  space::SpacePtr space;
  std::vector<space::Architecture> architectures;
  std::size_t unreadable = 0;

 private:
  void read_files(const data::Database& listed) {
    if (listed.labels.empty() || options_.count > 0)
      fail("name the ONNX files to time, or a folder or table of them, and give no -n");
    if (options_.batch != 1 || !options_.resolutions.empty())
      fail("an ONNX file has its own batch and resolution; if they are dynamic, fix them with --input-shape");
    Strings errors;
    const auto all = data::read_networks(listed.labels, listed.labels.require("arch"), options_.runner, &errors);
    if (std::ranges::count(errors, "") == 0) throw UserError(errors.front());
    data::check_shapes_apply(listed.labels, all);
    std::set<const graph::Network*> seen;
    for (std::size_t row = 0; row < all.size(); ++row) {
      if (errors[row].empty() && seen.insert(all[row].network.get()).second) architectures.push_back(all[row]);
      if (errors[row].empty()) continue;
      options_.runner.warn("left out {}", errors[row]);
      ++unreadable;
    }
  }

  const MeasureOptions& options_;
  Path out_;
};

/// The network's profile, with the columns that say whose it is. It is empty if the runtime refuses.
data::Table profile_of(const space::Architecture& architecture, const NetworkList& list,
                       const measure::OnnxRuntime& runtime, const MeasureOptions& options) {
  const std::string name = list.name_of(architecture);
  const std::string size = list.size_of(architecture);
  data::Table table;
  try {
    table = runtime.profile(*list.space, architecture, options.batch, options.timing().repeats, options.fastest);
  } catch (const UserError& error) {
    options.runner.warn("{} has no profile: {}", name, error.what());
  }
  const bool has_files = list.space->has_files();
  table.set_column("network", Strings(table.rows(), has_files ? name : fmt::format("{}@{}", name, size)));
  if (has_files) table.set_column(data::input_shape_column, Strings(table.rows(), size));
  return table;
}

Outcome time_or_emit(MeasureOptions options) {
  if (!options.sources.empty()) options.table = options.sources.front();
  if (options.out.empty() == options.emit.empty())
    fail("give either -o to time the networks here, or --emit to write them out");
  const data::Database listed =
      io::read_sources(options.sources, {.input_shapes = options.input_shapes, .networks_first = true}, options.runner);
  if (options.sources.size() > 1 && !data::network_column(listed.labels))
    fail("name one table of architectures; only ONNX files can be several");
  if (!options.emit.empty()) {
    options.build.batch = options.batch;
    options.build.seed = options.seed;
    return emit_networks(options, options.build, options.emit, options.hardware);
  }

  NetworkList list(options, listed, measure::Shard::choose(options.shard).output(options.out));
  if (options.profile && !options.runtime.is_onnx_runtime(*list.space))
    fail("--profile needs the runtime {}, and cannot go with --command or LibTorch", api::onnx_runtime);
  const auto runtime = api::make_runtime(options.runtime, *list.space, options.seed, options.runner);
  Ledger ledger(options, runtime->machine(), &data::Database::labels, list.headers());
  const std::string batch = list.space->has_files() ? "" : std::to_string(options.batch);
  const std::size_t known = list.skip(ledger.earlier({{"batch", batch}, {"space", list.space->name()}}));
  if (options.profile && known > 0)
    options.runner.warn("the {} timed earlier are not profiled now; to profile them, name another output",
                        count_of(known, "network"));

  const auto time = [&](std::size_t first, std::size_t count) {
    return measure::time_networks(*runtime, *list.space, std::span(list.architectures).subspan(first, count),
                                  options.batch, options.timing(), options.runner);
  };
  Ledger::Profiler profile;
  if (options.profile)
    profile = [&](std::size_t item) {
      return profile_of(list.architectures[item], list, dynamic_cast<measure::OnnxRuntime&>(*runtime), options);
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
