#include <algorithm>
#include <cmath>
#include <set>

#include "cli/command.hpp"
#include "core/error.hpp"
#include "data/conditions.hpp"
#include "data/layer_features.hpp"
#include "data/profile.hpp"
#include "eval/metrics.hpp"
#include "io/read_options.hpp"
#include "io/sources.hpp"
#include "report/page.hpp"
#include "report/run_report.hpp"

namespace archcast::cli {
namespace {

struct CompareOptions {
  Paths sources;
  std::string baseline;  ///< A backend, a hardware, or "hardware/backend".
  Path out;
  io::ReadOptions read;
};

struct Device {
  std::string hardware, backend;
  auto operator<=>(const Device&) const = default;
};

/// What the baseline names. Backends are compared within each hardware, and hardware within each backend.
struct Axis {
  bool hardware, backend;

  std::string name(const Device& device) const {
    if (hardware && backend) return device.backend.empty() ? device.hardware : device.hardware + '/' + device.backend;
    return hardware ? device.hardware : device.backend;
  }
  std::string scope(const Device& device) const {
    return hardware && backend ? "" : Axis{!hardware, !backend}.name(device);
  }
};

struct TimedLayer {
  std::string name;
  graph::Layer layer;
  std::map<Device, std::vector<double>> times;

  double time(const Device& device) const { return times.contains(device) ? mean(times.at(device)) : unmeasured; }
};

/// The layers of one network in one scope.
struct Panel {
  std::string scope, network;
  Device baseline;
  std::vector<Device> devices;  ///< The baseline first.
  std::vector<TimedLayer> layers;

  std::string title() const {
    return network.empty() ? (scope.empty() ? "all layers" : scope) : network + (scope.empty() ? "" : " on " + scope);
  }
  double speedup(const TimedLayer& layer, const Device& device) const {
    return layer.time(baseline) / layer.time(device);
  }
  double gflops(const TimedLayer& layer) const {
    return layer.layer.macs() > 0 ? 2e-6 * layer.layer.macs() / layer.time(baseline) : unmeasured;
  }
};

Axis find_axis(const std::set<Device>& devices, const CompareOptions& options) {
  std::set<std::string> known;
  for (const Axis axis : {Axis{false, true}, {true, false}, {true, true}}) {
    for (const Device& device : devices) {
      if (!axis.name(device).empty()) known.insert(axis.name(device));
      if (lower(axis.name(device)) != lower(options.baseline)) continue;
      const auto rival = [&](const Device& other) {
        return other != device && axis.scope(other) == axis.scope(device);
      };
      if (std::ranges::any_of(devices, rival)) return axis;
    }
  }
  const Strings names(known.begin(), known.end());
  if (std::ranges::any_of(names, [&](const std::string& name) { return lower(name) == lower(options.baseline); }))
    fail(
        "--baseline {}: nothing else ran on the same hardware or backend; to compare across both, name "
        "HARDWARE/BACKEND",
        options.baseline);
  fail("--baseline {}: {} has {}{}", options.baseline, options.sources.front().string(), listing(names, "and"),
       did_you_mean(options.baseline, names));
}

/// A layer is the same on two devices if its name and shape are. Without a name, repeats of a shape are one layer.
std::vector<Panel> arrange(const data::Frame& table, const std::vector<data::Measurement>& rows,
                           const std::set<Device>& devices, Axis axis, const std::string& baseline) {
  std::map<std::pair<std::string, std::string>, Panel> panels;
  std::map<std::tuple<const Panel*, std::string, graph::Layer>, std::size_t> places;
  const auto names = table.find("layer");
  for (const data::Measurement& row : rows) {
    const Device device{row.hardware, row.backend};
    Panel& panel =
        panels.try_emplace({axis.scope(device), row.network}, Panel{axis.scope(device), row.network}).first->second;
    graph::Layer layer = row.layers.front();
    layer.layout = graph::Layout::nchw;  // each backend takes the layout that suits it
    const std::string& name = table.text(row.row, names);
    const auto [place, added] = places.try_emplace({&panel, name, layer}, panel.layers.size());
    if (added) panel.layers.push_back({name.empty() ? data::layer_title(layer) : name, layer});
    panel.layers[place->second].times[device].push_back(row.values.front());
  }
  std::vector<Panel> result;
  for (auto& [key, panel] : panels) {
    std::ranges::copy_if(devices, std::back_inserter(panel.devices),
                         [&](const Device& device) { return axis.scope(device) == panel.scope; });
    const auto others = std::ranges::stable_partition(
        panel.devices, [&](const Device& device) { return lower(axis.name(device)) == lower(baseline); });
    if (others.begin() != panel.devices.begin()) panel.baseline = panel.devices.front();
    result.push_back(std::move(panel));
  }
  return result;
}

data::Frame tabulate(const std::vector<Panel>& panels) {
  data::Frame table(
      {"hardware", "network", "layer", "backend", "latency_ms", "baseline_ms", "speedup", "baseline_gflops"});
  for (const Panel& panel : panels) {
    for (const TimedLayer& layer : panel.layers) {
      for (const Device& device : panel.devices) {
        table.add_row({device.hardware, panel.network, layer.name, device.backend,
                       format_number(layer.time(device), 12), format_number(layer.time(panel.baseline), 12),
                       format_number(panel.speedup(layer, device), 12), format_number(panel.gflops(layer), 6)});
      }
    }
  }
  return table;
}

/// Over the layers that both the device and the baseline have: for each network, and then for all.
Json geometric_means(const std::vector<Panel>& panels, Axis axis) {
  Json means = Json::array();
  const auto add = [&](const Json& network, const Device& device, const std::vector<double>& speedups) {
    std::vector<double> logarithms;
    for (const double speedup : speedups) {
      if (!std::isnan(speedup)) logarithms.push_back(std::log(speedup));
    }
    means.push_back({{"network", network},
                     {"hardware", device.hardware},
                     {"backend", device.backend},
                     {"name", axis.name(device)},
                     {"scope", axis.scope(device)},
                     {"geometric_mean", logarithms.empty() ? unmeasured : std::exp(mean(logarithms))},
                     {"layers", logarithms.size()},
                     {"missing", speedups.size() - logarithms.size()}});
  };
  std::map<Device, std::vector<double>> overall;
  for (const Panel& panel : panels) {
    for (const Device& device : panel.devices) {
      if (device == panel.baseline) continue;
      std::vector<double> speedups;
      for (const TimedLayer& layer : panel.layers)
        overall[device].push_back(speedups.emplace_back(panel.speedup(layer, device)));
      if (!panel.network.empty()) add(panel.network, device, speedups);
    }
  }
  for (const auto& [device, speedups] : overall) add(nullptr, device, speedups);
  return means;
}

report::Grid summarise(const Json& means) {
  report::Grid grid{{"network", "of", "geometric mean", "layers", "missing"}};
  for (const Json& entry : means) {
    const std::string scope = entry["scope"];
    grid.push_back({entry["network"].is_null() ? "(all)" : entry["network"],
                    entry["name"].get<std::string>() + (scope.empty() ? "" : ", " + scope),
                    report::figure(entry["geometric_mean"]), dump(entry["layers"]), dump(entry["missing"])});
  }
  return grid;
}

report::BarChart plot(const Panel& panel, Axis axis, const std::string& baseline) {
  const auto shown = std::span(panel.layers).first(std::min<std::size_t>(panel.layers.size(), 60));
  report::BarChart chart{
      .title = panel.title() + (shown.size() < panel.layers.size()
                                    ? fmt::format(": the first {} of {} layers", shown.size(), panel.layers.size())
                                    : ""),
      .y_label = "speed-up over " + baseline,
      .note_label = "GFLOP/s"};
  for (const Device& device : panel.devices) {
    report::Series& series = chart.series.emplace_back(report::Series{axis.name(device)});
    for (const TimedLayer& layer : shown) series.y.push_back(panel.speedup(layer, device));
  }
  for (const TimedLayer& layer : shown) {
    chart.categories.push_back(layer.name);
    chart.notes.push_back(report::figure(panel.gflops(layer)));
  }
  return chart;
}

/// Writes each backend's or hardware's speed-up over the baseline for every layer, with a chart beside it as SVG and
/// HTML.
Outcome compare(const CompareOptions& options) {
  check_output(options.out, options.sources);
  io::ReadOptions read = options.read;
  read.shapes_needed = false;
  data::Frame table = io::read_sources(options.sources, read, console_runner()).layers;
  data::separate_profile_conditions(table);
  auto rows = table.empty() ? std::vector<data::Measurement>() : data::parse_measurements(table, data::Level::layer);
  std::erase_if(rows, [](const data::Measurement& row) { return std::isnan(row.values.front()); });
  if (rows.empty()) fail("{}: it has no layers with a latency_ms", options.sources.front().string());
  std::set<Device> devices;
  for (const data::Measurement& row : rows) devices.insert({row.hardware, row.backend});
  const Axis axis = find_axis(devices, options);
  const auto panels = arrange(table, rows, devices, axis, options.baseline);
  const Json means = geometric_means(panels, axis);
  if (std::ranges::all_of(means, [](const Json& entry) { return entry["layers"] == 0; }))
    fail("{}: no layer was measured both with {} and with another", table.name(), options.baseline);

  std::vector<report::BarChart> charts;
  report::Page page("Speed-up over " + options.baseline);
  page.paragraph(
      "Means are over the layers that both have. The row of figures in each chart is the baseline's GFLOP/s, and a "
      "cross marks a missing layer.");
  page.table(summarise(means));
  for (const Panel& panel : panels) page.bars(charts.emplace_back(plot(panel, axis, options.baseline)));
  write_table(options.out, tabulate(panels));
  std::string text = fmt::format("Speed-up over {}\n{}", options.baseline, report::render_text(summarise(means)));
  if (!is_standard_output(options.out)) {
    const Path svg = write_beside(options.out, ".svg", report::render_svg(charts));
    const Path html = write_beside(options.out, ".html", page.html());
    text += fmt::format("Wrote {}, and the chart to {} and {}\n", options.out.string(), svg.string(), html.string());
  }
  return {text, {{"out", options.out.string()}, {"baseline", options.baseline}, {"means", means}}};
}

}  // namespace

void add_compare(CLI::App& app) {
  const Command command(app, "compare", "Speed-ups of backends or hardware over a baseline, by layer",
                        "compare logs --baseline ansor -o speedups.csv", compare);
  CompareOptions& options = command.options();
  command.need("SOURCE", options.sources, "Files or folders of layers, in any format that archcast reads");
  command.need("--baseline", options.baseline, "A backend, a hardware, or HARDWARE/BACKEND");
  command.need_output(table_output(), "The CSV file to write; the chart goes beside it as SVG and HTML");
  command.take("--hardware", options.read.hardware, "Keep only this hardware's rows");
  command.take_columns(options.read);
}

}  // namespace archcast::cli
