#include "cli/commands/measure.hpp"

#include <set>

#include "api/backend.hpp"
#include "api/config.hpp"
#include "cli/commands/ledger.hpp"
#include "core/error.hpp"
#include "data/label_table.hpp"
#include "data/layer_table.hpp"
#include "data/profile.hpp"
#include "io/csv.hpp"
#include "measure/shard.hpp"
#include "measure/workloads.hpp"
#include "space/choice_layers.hpp"
#include "space/registry.hpp"

namespace archcast::cli {
namespace {

/// The networks as TorchScript files, with a table to fill in.
Outcome emit(const MeasureOptions& options, const space::SpacePtr& space,
             const std::vector<space::Architecture>& architectures) {
  const neural::NetworkWriter write =
      api::require_backend("writing networks").network_writer(space, options.supernet, options.timing.seed);
  write_folder_atomically(options.emit, [&](const Path& folder) {
    data::Table table({"file", "arch", "resolution", "hardware", "latency_ms"});
    Progress progress(options.runner, "writing networks", architectures.size());
    for (const space::Architecture& architecture : architectures) {
      const std::string name = fmt::format("net{:03}.pt", table.rows() + 1);
      write(architecture, folder / name);
      table.add_row({name, space->format(architecture.choices), std::to_string(space->resolution(architecture.numbers)),
                     options.hardware});
      progress.advance();
    }
    io::write_csv(folder / "measurements.csv", table);
  });
  const std::string table = (options.emit / "measurements.csv").string();
  return {fmt::format("Wrote {}. Time each on an input of [batch, 3, resolution, resolution], and fill in {}\n",
                      count_of(architectures.size(), "network"), table),
          {{"out", options.emit.string()}, {"table", table}, {"networks", architectures.size()}}};
}

std::vector<graph::Layer> listed_layers(const Path& source) {
  const data::Table table = io::read_sources({source}).layers;
  if (table.empty())
    fail("{}: it has no layers; a layer table has the columns {}", source.string(),
         listing(data::layer_columns(), "and"));
  std::vector<graph::Layer> layers;
  for (const data::Measurement& row : data::parse_measurements(table, data::Level::layer)) {
    graph::Layer& layer = layers.emplace_back(row.layers.front());
    if (!table.find("layout")) layer.layout = graph::Layout::nhwc;
    with_place([&] { return table.place(row.row); }, [&] { measure::check_runnable(layer); });
  }
  return layers;
}

std::set<graph::Layer> choose_layers(const MeasureOptions& options) {
  if (!options.table.empty() && options.count > 0) fail("give either a table of layers or -n, not both");
  std::vector<graph::Layer> layers;
  if (!options.table.empty()) {
    layers = listed_layers(options.table);
  } else if (options.count > 0) {
    layers = measure::random_layers(options.count, options.batch, options.timing.seed);
  } else {
    const space::SpacePtr space = space::make_space(api::parse_space(options.space));
    const space::ChoiceLayers choices(*space);
    for (const int resolution : options.resolutions.empty() ? space->resolutions() : options.resolutions) {
      space->check_resolution(resolution);
      for (graph::Layer layer : choices.layers(resolution, options.batch)) {
        layer.layout = graph::Layout::nhwc;
        layers.push_back(layer);
      }
    }
  }
  return {layers.begin(), layers.end()};
}

}  // namespace

Outcome measure_layers(const MeasureOptions& options) {
  // In a random order, a slow spell of the machine does not fall on one kind of layer.
  const std::set<graph::Layer> wanted = choose_layers(options);
  std::vector<graph::Layer> layers(wanted.begin(), wanted.end());
  Rng(options.timing.seed).shuffle(layers);
  layers = measure::Shard::choose(options.shard).of(layers);
  const auto runtime = api::require_backend("timing").make_runtime(options.timing.seed, options.runner);
  Ledger ledger(options, runtime->machine(), &data::Database::layers, data::layer_columns());
  std::set<graph::Layer> measured;
  for (const data::Measurement& row : data::parse_measurements(ledger.earlier({}), data::Level::layer))
    measured.insert(row.layers.front());
  const std::size_t known = std::erase_if(layers, [&](const graph::Layer& layer) { return measured.contains(layer); });
  return ledger.record(
      layers.size(), known,
      [&](std::size_t first, std::size_t count) {
        return measure::time_layers(*runtime, std::span(layers).subspan(first, count), options.timing, options.runner);
      },
      [&](std::size_t item) { return data::layer_cells(layers[item]); });
}

Outcome measure_networks(const MeasureOptions& options) {
  const space::SpacePtr space = space::make_space(api::parse_space(options.space));
  space->check_layers();
  auto architectures = choose_architectures(options, *space, options.timing.seed);
  if (options.out.empty() == options.emit.empty())
    fail("give either -o to time the networks here, or --emit to write them out");
  if (!options.emit.empty()) return emit(options, space, architectures);
  architectures = measure::Shard::choose(options.shard).of(architectures);
  const auto runtime = api::require_backend("timing").make_runtime(options.timing.seed, options.runner);
  Ledger ledger(options, runtime->machine(), &data::Database::labels, {"arch", "resolution", "space", "batch"});
  const std::string batch = std::to_string(options.batch);
  const data::Table earlier = ledger.earlier({{"batch", batch}, {"space", space->name()}});
  std::set<space::Architecture> measured;
  if (!earlier.empty()) {
    for (const data::Subject& subject : data::parse_subjects(earlier, *space)) measured.insert(subject.architecture);
  }
  const std::size_t known =
      std::erase_if(architectures, [&](const space::Architecture& one) { return measured.contains(one); });
  return ledger.record(
      architectures.size(), known,
      [&](std::size_t first, std::size_t count) {
        return measure::time_networks(*runtime, *space, std::span(architectures).subspan(first, count), options.batch,
                                      options.timing, options.runner);
      },
      [&](std::size_t item) {
        return Strings{space->format(architectures[item].choices),
                       std::to_string(space->resolution(architectures[item].numbers)), space->name(), batch};
      });
}

}  // namespace archcast::cli
