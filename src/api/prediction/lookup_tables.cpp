#include "api/prediction/lookup_tables.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "gp/calibration.hpp"
#include "io/importers/profiles.hpp"
#include "model/routing.hpp"
#include "space/blocks.hpp"
#include "space/registry.hpp"

namespace archcast::api {
namespace {

io::LookupTable predict_blocks(const model::Predictor& predictor, const model::Output& output, int resolution,
                               const Runner& runner) {
  const std::set<std::string> keys = space::ofa::all_block_keys(*predictor.space, resolution);
  std::vector<data::Measurement> blocks;
  for (const std::string& key : keys) {
    data::Measurement& block =
        blocks.emplace_back(data::Measurement{.level = data::Level::block, .layers = space::ofa::parse_block(key)});
    for (graph::Layer& layer : block.layers) layer.batch = output.batch;
  }
  model::Batch batch(predictor.features, blocks, runner);
  const data::Estimates estimates = output.regressor->predict(batch);
  if (const auto outside = std::ranges::count(estimates, true, &data::Estimate::outside); outside > 0)
    runner.warn("resolution {}: {} of {} blocks have a layer outside the kinds and sizes that were measured",
                resolution, outside, keys.size());

  io::LookupTable table;
  auto estimate = estimates.begin();
  for (const std::string& key : keys) {
    table[key] = {estimate->value, (estimate->high - estimate->low) / (2 * gp::ErrorDistribution::normal)};
    ++estimate;
  }
  return table;
}

void scale_to_networks(io::LookupTable& table, const model::Predictor& predictor, const model::Output& output,
                       int resolution, const Runner& runner) {
  const space::Space& space = *predictor.space;
  Rng rng(0);
  std::vector<space::Architecture> networks(200);
  for (space::Architecture& network : networks) network = space.at_resolution(space.sample(rng).choices, resolution);
  model::Batch batch(predictor.features, networks, {}, runner);
  const data::Estimates wholes = output.regressor->predict(batch);

  std::vector<double> ratios;
  for (std::size_t at = 0; at < networks.size(); ++at) {
    double sum = 0;
    for (const std::string& key : space::ofa::block_keys(space.build_graph(networks[at]))) sum += table.at(key).mean;
    ratios.push_back(wholes[at].value / sum);
  }
  const double factor = quantile(ratios, 0.5);
  for (auto& [key, time] : table) time = {time.mean * factor, time.deviation * factor};
}

/// The measurements of each block, by its resolution and layers. Resolution 0 holds those of all.
class MeasuredBlocks {
 public:
  explicit MeasuredBlocks(const data::Frame& table) {
    std::set<std::string> devices;
    for (const data::Measurement& row : data::parse_measurements(table, data::Level::block)) {
      const double time = row.values[data::latency_slot];
      if (std::isnan(time)) continue;
      devices.insert(row.device());
      const auto number = [&](const char* header, double fallback) {
        return parse_number(table.text(row.row, table.find(header))).value_or(fallback);
      };
      const io::BlockTime one{time, number("spread_ms", 0) / io::spread_per_deviation,
                              std::lround(std::clamp(number("passes", 1), 0.0, 1e9))};
      for (const int resolution : std::set{0, row.resolution}) times_[{resolution, row.layers}].push_back(one);
      if (row.resolution > 0) named_resolutions.insert(row.resolution);
      if (row.layers.front().in_c == 3) stem_resolutions.insert(row.layers.front().in_h);
    }
    if (devices.size() > 1)
      fail("{}: a lookup table is of one hardware; choose {} with {}", table.name(),
           listing({devices.begin(), devices.end()}), option_name("hardware"));
  }

  /// The blocks of the space that were measured.
  io::LookupTable table(const space::Space& space, int resolution) const {
    io::LookupTable table;
    for (const std::string& key : space::ofa::all_block_keys(space, resolution)) {
      const auto layers = space::ofa::parse_block(key);
      auto found = times_.find({resolution, layers});
      if (found == times_.end()) found = times_.find({0, layers});
      if (found == times_.end()) continue;
      io::BlockTime& pooled = table[key];
      for (const io::BlockTime& time : found->second) {
        pooled.mean += time.mean / found->second.size();
        pooled.deviation += time.deviation / found->second.size();
        pooled.count += time.count;
      }
    }
    return table;
  }

  std::set<int> named_resolutions, stem_resolutions;

 private:
  std::map<std::pair<int, std::vector<graph::Layer>>, std::vector<io::BlockTime>> times_;
};

}  // namespace

LookupTables predict_lookup_tables(const model::Predictor& predictor, const std::string& hardware,
                                   std::vector<int> resolutions, const Runner& runner) {
  if (std::ranges::count(space::ofa_spaces(), predictor.space->spec()) == 0)
    fail("lookup tables are of OFA's blocks, and this run's space is {}", predictor.space->name());
  if (predictor.outputs_of(data::latency_label, model::Input::layers).empty())
    fail("this run has no layer model; train one with configs/layers.yaml");
  const model::Output& output =
      model::Router(predictor, runner)
          .require(model::layer_label(data::latency_label), {.hardware = hardware}, model::Input::layers);
  if (resolutions.empty()) resolutions = predictor.space->resolutions();
  LookupTables tables;
  for (const int resolution : resolutions) {
    predictor.space->check_resolution(resolution);
    tables[resolution] = predict_blocks(predictor, output, resolution, runner);
    scale_to_networks(tables[resolution], predictor, output, resolution, runner);
  }
  return tables;
}

LookupTables gather_lookup_tables(const data::Frame& blocks, std::vector<int> resolutions, const Runner& runner) {
  const MeasuredBlocks measured(blocks);
  const std::set<int>& known =
      measured.named_resolutions.empty() ? measured.stem_resolutions : measured.named_resolutions;
  if (resolutions.empty()) resolutions.assign(known.begin(), known.end());
  if (resolutions.empty())
    fail("{}: its blocks name no resolution; give one with {}", blocks.name(), option_name("resolution"));

  LookupTables tables;
  for (const int resolution : resolutions) {
    // The rows are of whichever width has most of them.
    std::size_t needed = 0;
    for (const space::SpaceSpec& spec : space::ofa_spaces()) {
      const space::SpacePtr space = space::make_space(spec);
      space->check_resolution(resolution);
      io::LookupTable table = measured.table(*space, resolution);
      if (table.size() <= tables[resolution].size()) continue;
      tables[resolution] = std::move(table);
      needed = space::ofa::all_block_keys(*space, resolution).size();
    }
    if (needed == 0) fail("{}: none of its blocks is one of OFA's at resolution {}", blocks.name(), resolution);
    if (tables[resolution].size() < needed)
      runner.warn(
          "resolution {}: only {} of the {} blocks that OFA looks up were measured. To fill in the rest, train "
          "configs/layers.yaml on them and export that run",
          resolution, tables[resolution].size(), needed);
  }
  return tables;
}

}  // namespace archcast::api
