#include "data/layer_table.hpp"
#include "io/csv.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/records.hpp"

namespace archcast::io {
namespace {

/// By name. The inputs are already padded.
std::map<std::string, graph::Layer> read_shapes(const Path& log, bool needed) {
  const Path path = log.parent_path() / "layer_shapes.csv";
  if (!std::filesystem::exists(path)) {
    if (!needed) return {};
    fail(
        "{}: the logs do not give their layers' shapes; put layer_shapes.csv beside them, with name, N, H, W, K, C, R "
        "and stride",
        log.string());
  }
  data::Frame table = read_csv(path, {"name"});
  for (const auto& [header, key] :
       {std::pair("n", "batch"), {"h", "in_h"}, {"w", "in_w"}, {"k", "out_c"}, {"c", "in_c"}, {"r", "kernel"}}) {
    table.alias(table.require(header), key);
  }
  if (table.find("pad")) table.alias(table.require("pad"), "padding");
  table.fill_column("op", "conv2d");
  const data::LayerParser parser(table);
  std::map<std::string, graph::Layer> shapes;
  for (std::size_t row = 0; row < table.rows(); ++row)
    shapes[lower(table.text(row, table.require("name")))] = parser(row);
  return shapes;
}

}  // namespace

data::Database read_kernel_log(const Path& path, const ReadOptions& options) {
  const bool skip_broken = options.skip_broken;
  const std::string name = lower(path.stem().string());
  const bool cudnn = name.ends_with("-cudnn");
  if (!cudnn && !name.ends_with("-ansor-cnnopt"))
    fail("{}: kernel logs are named MACHINE-ansor-cnnopt.log or MACHINE-cudnn.log", path.string());
  const std::string hardware = path.stem().string().substr(0, name.rfind(cudnn ? "-cudnn" : "-ansor"));
  const auto shapes = read_shapes(path, options.shapes_needed);
  Strings headers = data::layer_columns();
  headers.insert(headers.end(), {"layer", "network", "position", "hardware", "backend", "latency_ms"});
  data::Database database{.layers = data::Frame(headers, path.string())};

  std::size_t line = 0;
  std::string pending;  // the layer whose durations are still to come
  const auto add = [&](const std::string& layer, const char* backend, std::string_view duration) {
    const auto nanoseconds = parse_number(duration);
    if (!nanoseconds || *nanoseconds <= 0) fail("{} is not a duration", excerpt(trim(duration)));
    const bool has_shape = shapes.contains(layer);
    if (!has_shape && (options.shapes_needed || layer.empty()))
      fail("layer_shapes.csv has no layer {}", excerpt(layer));
    const std::size_t digits = layer.find_last_not_of("0123456789") + 1;
    Cells cells =
        data::layer_cells(has_shape ? shapes.at(layer)
                                    : graph::Layer{.op = graph::Op::activation, .activation = graph::Activation::relu});
    cells.insert(cells.end(), {layer, layer.substr(0, digits), layer.substr(digits), hardware, backend,
                               format_number(*nanoseconds / 1e6)});
    database.layers.add_row(std::move(cells), line);
  };
  const auto read_line = [&](std::string_view text) {
    const auto parts = split(text, ',');
    const std::string first = lower(trim(parts.front()));
    if (cudnn && parts.size() == 3 && first.starts_with('c') && first.ends_with("-algo")) {
      add(first.substr(1, first.size() - 6), "cudnn", parts[2]);
    } else if (!cudnn && parts.size() == 1) {
      const std::string before = std::exchange(pending, first);
      if (!before.empty()) fail("the layer {} before this line has no durations", excerpt(before));
    } else if (!cudnn && parts.size() == 3 && first.starts_with("duration")) {
      const std::string layer = std::exchange(pending, "");
      if (first != "duration(ns)") fail("the unit of {} is not ns", excerpt(first));
      add(layer, "ansor", parts[1]);
      add(layer, "cnnopt", parts[2]);
    } else if (cudnn || first != "mm") {
      fail("{} is no line of such a log", excerpt(text));
    }
  };
  const std::string content = read_text(path);
  for (const auto text : split(content, '\n')) {
    ++line;
    if (trim(text).empty()) continue;
    read_record(skip_broken, database, [&] {
      with_place([&] { return fmt::format("{}, line {}", path.string(), line); }, [&] { read_line(text); });
    });
  }
  if (!pending.empty())
    broken_record(fmt::format("{}: it ends before the durations of {}", path.string(), excerpt(pending)), skip_broken,
                  database);
  return database;
}

}  // namespace archcast::io
