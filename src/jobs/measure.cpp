#include "jobs/measure.hpp"

#include <set>

#include "core/error.hpp"
#include "core/log.hpp"
#include "core/shard.hpp"
#include "data/layer_table.hpp"
#include "data/profile.hpp"
#include "io/csv.hpp"
#include "jobs/config.hpp"
#include "jobs/ledger.hpp"
#include "measure/workloads.hpp"
#include "space/menu.hpp"

namespace archcast {
namespace {

/// The networks as TorchScript files, with a table to fill in.
Outcome emit(const MeasureOptions& options, const Space& space, const std::vector<Architecture>& architectures) {
  const auto write = !options.supernet.empty() ? subnet_writer(options.supernet, space)
                                               : [&](const Architecture& architecture, const Path& file) {
                                                   emit_network(space, architecture, file, options.timing.seed);
                                                 };
  write_folder_atomically(options.emit, [&](const Path& folder) {
    Table table({"file", "arch", "resolution", "hardware", "latency_ms"});
    Progress progress("writing networks", architectures.size());
    for (const Architecture& architecture : architectures) {
      const std::string name = fmt::format("net{:03}.pt", table.rows() + 1);
      write(architecture, folder / name);
      table.add_row({name, space.format(architecture.ops), std::to_string(architecture.resolution), options.hardware});
      progress.advance();
    }
    write_csv(folder / "measurements.csv", table);
  });
  const std::string table = (options.emit / "measurements.csv").string();
  return {fmt::format("Wrote {}. Time each on an input of [batch, 3, resolution, resolution], and fill in {}\n",
                      count_of(architectures.size(), "network"), table),
          {{"out", options.emit.string()}, {"table", table}, {"networks", architectures.size()}}};
}

std::vector<Layer> listed_layers(const Path& source) {
  const Table table = read_sources({source}).layers;
  if (table.empty())
    fail("{}: it has no layers; a layer table has the columns {}", source.string(), listing(layer_columns(), "and"));
  std::vector<Layer> layers;
  for (const Measurement& row : parse_measurements(table, Level::layer)) {
    Layer& layer = layers.emplace_back(row.layers.front());
    if (!table.find("layout")) layer.layout = Layout::nhwc;
    with_place([&] { return table.place(row.row); }, [&] { check_runnable(layer); });
  }
  return layers;
}

std::set<Layer> choose_layers(const MeasureOptions& options) {
  if (!options.table.empty() && options.count > 0) fail("give either a table of layers or -n, not both");
  std::vector<Layer> layers;
  if (!options.table.empty()) {
    layers = listed_layers(options.table);
  } else if (options.count > 0) {
    layers = random_layers(options.count, options.batch, options.timing.seed);
  } else {
    const SpacePtr space = make_space(parse_space(options.space));
    const LayerMenu menu(*space);
    for (const int resolution : options.resolutions.empty() ? space->shape().resolutions : options.resolutions) {
      space->check_resolution(resolution);
      for (Layer layer : menu.layers(resolution, options.batch)) {
        layer.layout = Layout::nhwc;
        layers.push_back(layer);
      }
    }
  }
  return {layers.begin(), layers.end()};
}

}  // namespace

Outcome measure_layers(const MeasureOptions& options) {
  // In a random order, a slow spell of the machine does not fall on one kind of layer.
  const std::set<Layer> wanted = choose_layers(options);
  std::vector<Layer> layers(wanted.begin(), wanted.end());
  Rng(options.timing.seed).shuffle(layers);
  layers = Shard::choose(options.shard).of(layers);
  Ledger ledger(options, &Database::layers, layer_columns());
  std::set<Layer> measured;
  for (const Measurement& row : parse_measurements(ledger.earlier({}), Level::layer))
    measured.insert(row.layers.front());
  const std::size_t known = std::erase_if(layers, [&](const Layer& layer) { return measured.contains(layer); });
  return ledger.record(
      layers.size(), known,
      [&](std::size_t first, std::size_t count) {
        return time_layers(std::span(layers).subspan(first, count), options.timing);
      },
      [&](std::size_t item) { return layer_cells(layers[item]); });
}

Outcome measure_networks(const MeasureOptions& options) {
  const SpacePtr space = make_space(parse_space(options.space));
  space->check_layers();
  auto architectures = choose_architectures(options, *space, options.timing.seed);
  if (options.out.empty() == options.emit.empty())
    fail("give either -o to time the networks here, or --emit to write them out");
  if (!options.emit.empty()) return emit(options, *space, architectures);
  architectures = Shard::choose(options.shard).of(architectures);
  Ledger ledger(options, &Database::labels, {"arch", "resolution", "space", "batch"});
  const std::string batch = std::to_string(options.batch);
  const Table earlier = ledger.earlier({{"batch", batch}, {"space", space->name()}});
  std::set<Architecture> measured;
  if (!earlier.empty()) {
    for (const Subject& subject : parse_subjects(earlier, *space)) measured.insert(subject.architecture);
  }
  const std::size_t known =
      std::erase_if(architectures, [&](const Architecture& one) { return measured.contains(one); });
  return ledger.record(
      architectures.size(), known,
      [&](std::size_t first, std::size_t count) {
        return time_networks(*space, std::span(architectures).subspan(first, count), options.batch, options.timing);
      },
      [&](std::size_t item) {
        return Strings{space->format(architectures[item].ops), std::to_string(architectures[item].resolution),
                       space->name(), batch};
      });
}

}  // namespace archcast
