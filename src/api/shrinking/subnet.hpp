#pragma once

#include "graph/edit/structure.hpp"
#include "graph/graph.hpp"
#include "measure/scoring.hpp"

namespace archcast::api {

inline constexpr const char* speedup_label = "speedup";

/// A subnet, with what is known of it.
struct Subnet {
  graph::edit::Plan plan;
  /// It differs from the original only in a few neighbouring blocks, was scored on fewer samples, and is not timed.
  bool is_probe = false;
  bool is_timed = false;   ///< Otherwise any latency is a prediction.
  measure::Scores values;  ///< Its labels and costs.

  /// NaN if it has none.
  double operator[](const std::string& name) const {
    return values.contains(name) ? values.at(name).value : unmeasured;
  }
  /// Whether it failed on a sample, or the runtime refused it. It then serves no goal.
  bool is_broken() const { return (*this)[measure::distortion_label] >= measure::total_distortion; }
  void mark_as_broken() { values[measure::distortion_label] = {measure::total_distortion}; }
  /// Adds the costs that are exact.
  void add_costs(const graph::Graph& graph) {
    values["macs"] = {graph.macs()};
    values["params"] = {graph.parameters};
    values["weight_bytes"] = {graph.weight_bytes};
    values["peak_memory_bytes"] = {graph.peak_memory_bytes()};
  }
};

using Subnets = std::vector<Subnet>;

}  // namespace archcast::api
