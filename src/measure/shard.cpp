#include "measure/shard.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "core/error.hpp"
#include "core/text.hpp"

namespace archcast::measure {
namespace {

constexpr long most_shards = 100'000;

struct Launcher {
  const char *rank, *size, *local_rank;
};

/// Innermost first: srun may start mpirun or torchrun.
constexpr std::array<Launcher, 4> launchers{
    {{"RANK", "WORLD_SIZE", "LOCAL_RANK"},
     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
     {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
     {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"}}};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

const Launcher* find_launcher() {
  // A batch script has Slurm's rank variables too, but it runs once. Only the steps that srun starts are shards.
  const bool batch_script = !variable("SLURM_JOB_ID").empty() && variable("SLURM_STEP_ID").empty();
  for (const Launcher& launcher : launchers) {
    if (variable(launcher.rank).empty() || variable(launcher.size).empty()) continue;
    return batch_script && &launcher == &launchers.back() ? nullptr : &launcher;
  }
  return nullptr;
}

std::optional<Shard> parse_shard(std::string_view index, std::string_view count) {
  const long at = parse_integer(index).value_or(-1);
  const long all = parse_integer(count).value_or(0);
  if (at < 0 || at >= all || all > most_shards) return std::nullopt;
  return Shard{static_cast<std::size_t>(at), static_cast<std::size_t>(all)};
}

/// The shard that Shard::output() put in the name, and the name without it.
std::pair<Shard, Path> unshard(const Path& file) {
  const std::string mark = file.stem().extension().string();
  const auto parts = split(mark, '-');
  const auto shard =
      parts.size() == 4 && parts[0] == ".shard" && parts[2] == "of" ? parse_shard(parts[1], parts[3]) : std::nullopt;
  if (!shard) return {{}, file};
  return {*shard, file.stem().stem().concat(file.extension().string())};
}

}  // namespace

Shard Shard::choose(const std::string& flag) {
  if (!flag.empty()) {
    const auto parts = split(flag, '/');
    const auto shard = parts.size() == 2 ? parse_shard(parts[0], parts[1]) : std::nullopt;
    if (!shard)
      fail("{} {}: expected INDEX/COUNT, such as 0/4, with INDEX from 0 to COUNT - 1", option_name("shard"), flag);
    return *shard;
  }
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr) return {};
  const auto shard = parse_shard(variable(launcher->rank), variable(launcher->size));
  if (!shard) {
    fail("{}={} and {}={} name no shard; give one with {}", launcher->rank, variable(launcher->rank), launcher->size,
         variable(launcher->size), option_name("shard"));
  }
  return *shard;
}

Path Shard::output(const Path& path) const {
  if (count == 1) return path;
  return path.parent_path() /
         fmt::format("{}.shard-{}-of-{}{}", path.stem().string(), index, count, path.extension().string());
}

int local_rank() {
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr) return 0;
  return static_cast<int>(std::clamp(parse_integer(variable(launcher->local_rank)).value_or(0), 0L, most_shards));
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
