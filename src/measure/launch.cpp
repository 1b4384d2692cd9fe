#include "measure/launch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>

#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace archcast::measure {
namespace {

/// The names of a launcher's variables.
struct Launcher {
  const char *rank, *size, *local_rank;
  bool is_slurm = false;
};

/// Innermost first: srun may start mpirun or torchrun.
constexpr std::array<Launcher, 5> launchers{
    {{"RANK", "WORLD_SIZE", "LOCAL_RANK"},
     {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
     {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
     {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", true},
     {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", true}}};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// A batch script and salloc's shell have Slurm's rank variables too, but each runs once. The script has no step, and
/// the shell has one of the numbers that Slurm keeps for itself.
bool is_slurm_shell() {
  constexpr long first_reserved_step = 0xFFFFFFF0;
  return !variable("SLURM_JOB_ID").empty() &&
         parse_integer(variable("SLURM_STEP_ID")).value_or(first_reserved_step) >= first_reserved_step;
}

const Launcher* find_launcher() {
  for (const Launcher& launcher : launchers) {
    if (variable(launcher.rank).empty() || variable(launcher.size).empty()) continue;
    return launcher.is_slurm && is_slurm_shell() ? nullptr : &launcher;
  }
  return nullptr;
}

std::string meeting_host() {
  if (!variable("MASTER_ADDR").empty()) return variable("MASTER_ADDR");
  for (const char* list : {"SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST"}) {
    if (!variable(list).empty()) return first_node(variable(list));
  }
  return "localhost";
}

/// Unless one is given, it follows from the job's name, so that jobs on one machine rarely want the same.
std::uint16_t meeting_port(const Launcher& launcher) {
  if (const std::string given = variable("MASTER_PORT"); !given.empty()) {
    const long port = parse_integer(given).value_or(0);
    if (port < 1 || port > std::numeric_limits<std::uint16_t>::max())
      fail("MASTER_PORT={}: expected a number from 1 to 65535", given);
    return static_cast<std::uint16_t>(port);
  }
  const std::string job = variable("SLURM_JOB_ID") + variable(launcher.is_slurm ? "SLURM_STEP_ID" : "PMIX_NAMESPACE");
  return 20'000 + (fingerprint(job) % 10'000);
}

}  // namespace

Shard launched_shard() {
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr) return {};
  const auto shard = Shard::parse(variable(launcher->rank), variable(launcher->size));
  if (!shard) {
    fail("{}={} and {}={} name no shard; unset them, or give a command that measures {}", launcher->rank,
         variable(launcher->rank), launcher->size, variable(launcher->size), option_name("shard"));
  }
  return *shard;
}

int local_rank() {
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr) return 0;
  // srun sets MPI's rank and size if it is asked to, but not the local rank.
  const auto rank = parse_integer(variable(launcher->local_rank));
  return static_cast<int>(
      std::clamp(rank.value_or(parse_integer(variable("SLURM_LOCALID")).value_or(0)), 0L, Shard::most));
}

MeetingPlace meeting_place() {
  const Launcher* launcher = find_launcher();
  if (launcher == nullptr) return {};
  return {meeting_host(), meeting_port(*launcher), variable("TORCHELASTIC_USE_AGENT_STORE") == "True",
          variable("TORCHELASTIC_RESTART_COUNT")};
}

std::string first_node(std::string_view list) {
  std::string name;
  for (std::size_t at = 0; at < list.size() && list[at] != ','; ++at) {
    if (list[at] != '[') {
      name += list[at];
      continue;
    }
    name += list.substr(at + 1, list.find_first_of("-,]", at) - at - 1);
    at = std::min(list.find(']', at), list.size());
  }
  return name;
}

}  // namespace archcast::measure
