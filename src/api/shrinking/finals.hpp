#pragma once

#include "api/shrinking/bench.hpp"
#include "api/shrinking/goal.hpp"

namespace archcast::api {

/// The subnets that the search put forward, with figures from samples that it never saw, and from new timings.
struct Finals {
  Subnet original;
  std::optional<Subnet> quantised;  ///< Every block in int8, if the space has that.
  Subnets front;                    ///< The fastest first. It has the `chosen` one.
  Strings files;                    ///< For each of those, from the run's folder.
  /// A position in the front: the winner if the goal `is_met`, and otherwise the nearest. Nothing if there is no goal.
  std::optional<std::size_t> chosen;
  bool is_met = true;
  std::size_t passed_over =
      0;  ///< How many the search preferred to the winner, and then missed a limit on quality here.
};

inline constexpr const char* best_network_name = "best.onnx";
inline constexpr const char* front_folder_name = "front";

/// `bench` must have the held-out samples. It writes the front's files into `out`, and best.onnx if the goal is met.
/// Those of an earlier goal are removed only once the new ones are judged.
Finals hold_finals(const Subnets& searched, const graph::edit::Structure& structure, const ShrinkGoal& goal,
                   const Bench& bench, const Path& out, const Runner& runner);

}  // namespace archcast::api
