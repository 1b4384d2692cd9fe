#include "core/limits.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/records.hpp"
#include "io/yaml.hpp"
#include "space/ofa/ofa.hpp"

namespace archcast::io {

data::Database read_lookup_table(const Path& path, bool skip_broken) {
  // OFA names its folders latency_table@note10.
  std::string hardware = std::filesystem::canonical(path).parent_path().filename().string();
  hardware.erase(0, hardware.starts_with("ofa-") ? 4 : hardware.rfind('@') + 1);
  const std::string name = path.filename().string();
  const auto resolution = parse_integer(name.substr(0, name.find('_')));

  data::Database database{
      .space = space::SpaceSpec{"ofa-mbv3-w1.2"},
      .blocks = data::Table({"block", "resolution", "hardware", "latency_ms", "spread_ms", "passes"}, path.string())};
  YAML::Node root;
  try {
    root = parse_yaml(read_text(path, limits::record_bytes));
  } catch (const YAML::Exception& error) {
    fail("{}, line {}: not valid YAML: {}", path.string(), error.mark.line + 1, error.msg);
  }
  if (!root.IsMap()) fail("{}: a lookup table is a map from blocks to their count, mean and std", path.string());
  for (const auto& entry : root) {
    const std::size_t line = entry.first.Mark().line + 1;
    const auto field = [&](const char* key) {
      const double value =
          parse_number(entry.second.IsMap() && entry.second[key] ? entry.second[key].Scalar() : "").value_or(-1);
      if (value < 0) fail("the block has no valid \"{}\"; the file may be cut short", key);
      return value;
    };
    const auto add = [&] {
      space::ofa::parse_block(entry.first.Scalar());
      database.blocks.add_row(
          {entry.first.Scalar(), resolution ? std::to_string(*resolution) : "", hardware, format_number(field("mean")),
           format_number(spread_per_deviation * field("std"), 6), format_number(field("count"))},
          line);
    };
    read_record(skip_broken, database,
                [&] { with_place([&] { return fmt::format("{}, line {}", path.string(), line); }, add); });
  }
  return database;
}

}  // namespace archcast::io
