#include "cli/commands/measure.hpp"

#include <set>

#include "api/backend.hpp"
#include "cli/commands/ledger.hpp"
#include "core/error.hpp"
#include "data/layer_table.hpp"
#include "data/profile.hpp"
#include "measure/shard.hpp"
#include "measure/workloads.hpp"
#include "space/choice_layers.hpp"

namespace archcast::cli {
namespace {

std::vector<graph::Layer> listed_layers(const Path& source) {
  const data::Frame table = io::read_sources({source}).layers;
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
    layers = listed_layers(options.table.path());
  } else if (options.count > 0) {
    layers = measure::random_layers(options.count, options.batch, options.seed);
  } else {
    const space::SpacePtr space = api::choose_space(options);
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
  Rng(options.seed).shuffle(layers);
  layers = measure::Shard::choose(options.shard).of(layers);
  const auto runtime = api::require_backend("timing").make_runtime(options.seed, options.runner);
  measure::Timer timer(*runtime, options.timing(), options.runner);
  Ledger ledger(options, runtime->machine(), &data::Database::layers, data::layer_columns());
  std::set<graph::Layer> measured;
  for (const data::Measurement& row : data::parse_measurements(ledger.earlier({}), data::Level::layer))
    measured.insert(row.layers.front());
  const std::size_t known = std::erase_if(layers, [&](const graph::Layer& layer) { return measured.contains(layer); });
  return ledger.record(
      layers.size(), known,
      [&](std::size_t first, std::size_t count) { return timer.time_layers(std::span(layers).subspan(first, count)); },
      [&](std::size_t item) { return data::layer_cells(layers[item]); });
}

}  // namespace archcast::cli
