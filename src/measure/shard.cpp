#include "measure/shard.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"
#include "measure/launch.hpp"

namespace archcast::measure {
namespace {

/// The shard that Shard::output() put in the name, and the name without it.
std::pair<Shard, Path> unshard(const Path& file) {
  const std::string mark = file.stem().extension().string();
  const auto parts = split(mark, '-');
  const auto shard =
      parts.size() == 4 && parts[0] == ".shard" && parts[2] == "of" ? Shard::parse(parts[1], parts[3]) : std::nullopt;
  if (!shard) return {{}, file};
  return {*shard, file.stem().stem().concat(file.extension().string())};
}

}  // namespace

std::optional<Shard> Shard::parse(std::string_view index, std::string_view count) {
  const long at = parse_integer(index).value_or(-1);
  const long all = parse_integer(count).value_or(0);
  if (at < 0 || at >= all || all > most) return std::nullopt;
  return Shard{static_cast<std::size_t>(at), static_cast<std::size_t>(all)};
}

Shard Shard::choose(const std::string& flag) {
  if (flag.empty()) return launched_shard();
  const auto parts = split(flag, '/');
  const auto shard = parts.size() == 2 ? parse(parts[0], parts[1]) : std::nullopt;
  if (!shard)
    fail("{} {}: expected INDEX/COUNT, such as 0/4, with INDEX from 0 to COUNT - 1", option_name("shard"), flag);
  return *shard;
}

Path Shard::output(const Path& path) const {
  if (count == 1) return path;
  return path.parent_path() /
         fmt::format("{}.shard-{}-of-{}{}", path.stem().string(), index, count, path.extension().string());
}

bool is_shard(const Path& file) { return unshard(file).first.count > 1; }

Paths order_shards(const Paths& files, bool partial) {
  struct Whole {
    Path name;
    std::vector<Paths> shards;
  };
  std::vector<Whole> wholes;
  for (const Path& file : files) {
    const auto [shard, name] = unshard(file);
    const auto same = [&](const Whole& whole) { return whole.name == name && whole.shards.size() == shard.count; };
    const auto known = std::ranges::find_if(wholes, same);
    Whole& whole = known != wholes.end() ? *known : wholes.emplace_back(Whole{name, std::vector<Paths>(shard.count)});
    whole.shards[shard.index].push_back(file);
  }
  Paths ordered;
  Strings missing;
  for (const auto& [name, shards] : wholes) {
    for (std::size_t index = 0; index < shards.size(); ++index) {
      ordered.insert(ordered.end(), shards[index].begin(), shards[index].end());
      if (shards[index].empty()) missing.push_back(Shard{index, shards.size()}.output(name).string());
    }
  }
  if (!missing.empty() && !partial) {
    fail("{} {} missing; run that shard, or add {} to merge the others", listing(missing, "and"),
         missing.size() == 1 ? "is" : "are", option_name("partial"));
  }
  return ordered;
}

}  // namespace archcast::measure
