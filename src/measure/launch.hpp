#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "measure/shard.hpp"

namespace archcast::measure {

// These read the variables that torchrun, mpirun or srun sets for each process that it starts.

/// This process's rank, and their number. One that no launcher started is the only rank.
Shard launched_shard();

/// Where ranks that work together find each other.
struct MeetingPlace {
  std::string host;
  std::uint16_t port = 0;
  bool launcher_listens = false;  ///< Otherwise the first rank does.
  std::string attempt;            ///< It changes when the launcher starts the ranks again.
};
MeetingPlace meeting_place();

/// This process's number among those that its launcher started on this machine, or 0.
int local_rank();

/// The first name in one of Slurm's lists of nodes: gpu03 for "gpu[03-05,09],login1".
std::string first_node(std::string_view list);

}  // namespace archcast::measure
