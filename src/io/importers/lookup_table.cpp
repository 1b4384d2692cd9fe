#include "io/importers/lookup_table.hpp"

#include <cmath>

#include "core/limits.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/records.hpp"
#include "io/source_text.hpp"
#include "io/yaml.hpp"
#include "space/blocks.hpp"

namespace archcast::io {
namespace {

YAML::Node load_blocks(const Path& path) {
  YAML::Node root;
  try {
    root = parse_yaml(read_source_text(path, limits::lookup_table_bytes));
  } catch (const YAML::Exception& error) {
    fail("{}, line {}: not valid YAML or JSON: {}", path.string(), error.mark.line + 1, error.msg);
  }
  if (!root.IsMap()) fail("{}: a lookup table is a map from blocks to their count, mean and std", path.string());
  if (root["data"] || root["space"])
    fail("{}: this looks like a config, which `archcast train` takes; a table is needed here", path.string());
  return root;
}

BlockTime parse_time(const YAML::Node& entry) {
  const auto field = [&](const char* key) {
    const double value = parse_number(entry.IsMap() && entry[key] ? entry[key].Scalar() : "").value_or(-1);
    if (value < 0 || value > 1e15) fail("the block has no valid \"{}\"; the file may be cut short", key);
    return value;
  };
  const double mean = field("mean");
  if (!entry["var"]) return {mean, field("std"), std::lround(field("count"))};
  return {mean, std::sqrt(field("var")), entry["count"] ? std::lround(field("count")) : 0};
}

/// What a table's keys say of it.
struct Dialect {
  bool of_nsganet = false;
  space::SpaceSpec space{"ofa-mbv3-w1.2"};

  Dialect(const YAML::Node& root, const Path& path) {
    for (const auto& entry : root) {
      const std::string& key = entry.first.Scalar();
      if (key.starts_with("expanded_conv") && key.find("-idskip:") != std::string::npos &&
          key.find("-se:") == std::string::npos && entry.second.IsMap()) {
        fail(
            "{}: this is a lookup table of ProxylessNAS, whose blocks are in none of archcast's spaces; describe them "
            "as a table of layers",
            path.string());
      }
      of_nsganet = of_nsganet || key.starts_with("MBConv");
      // The stem tells the widths apart.
      if ((key.starts_with("Conv-") || key.starts_with("first_conv-")) && key.ends_with("x16")) space = {"ofa-mbv3"};
    }
  }
};

}  // namespace

bool is_lookup_table(const Path& path) {
  const std::string start = peek_text(path);
  return position({".yaml", ".yml"}, inner_extension(path)) ||
         (start.starts_with('{') && start.substr(0, 100).find("-input:") != std::string::npos);
}

data::Database read_lookup_table(const Path& path, bool skip_broken) {
  const YAML::Node root = load_blocks(path);
  const Dialect dialect(root, path);
  // OFA names its folders latency_table@note10.
  std::string hardware = std::filesystem::canonical(path).parent_path().filename().string();
  hardware.erase(0, hardware.starts_with("ofa-") ? 4 : hardware.rfind('@') + 1);
  const std::string name = path.filename().string();
  const auto resolution = parse_integer(name.substr(0, name.find('_')));
  if (dialect.of_nsganet && !resolution) hardware = path.stem().string();

  data::Database database{
      .space = dialect.space,
      .blocks = data::Frame({"block", "resolution", "hardware", "latency_ms", "spread_ms", "passes"}, path.string())};
  for (const auto& entry : root) {
    const std::size_t line = entry.first.Mark().line + 1;
    const auto add = [&] {
      space::ofa::parse_block(entry.first.Scalar());
      const BlockTime time = parse_time(entry.second);
      database.blocks.add_row(
          {entry.first.Scalar(), resolution ? std::to_string(*resolution) : "", hardware, format_number(time.mean),
           format_number(spread_per_deviation * time.deviation, 6), time.count > 0 ? std::to_string(time.count) : ""},
          line);
    };
    read_record(skip_broken, database,
                [&] { with_place([&] { return fmt::format("{}, line {}", path.string(), line); }, add); });
  }
  return database;
}

std::string format_lookup_table(const LookupTable& table) {
  std::string text;
  // PyYAML reads a number with an exponent and no point as text, so none is written.
  for (const auto& [key, time] : table)
    text +=
        fmt::format("{}:\n  count: {}\n  mean: {:.9f}\n  std: {:.9f}\n", key, time.count, time.mean, time.deviation);
  return text;
}

}  // namespace archcast::io
