#pragma once

#include "core/runner.hpp"
#include "data/context.hpp"
#include "data/profile.hpp"
#include "data/split.hpp"
#include "graph/graph.hpp"

namespace archcast::data {

/// The time of a part of a network.
struct OperatorTiming {
  graph::OperatorGroup group;
  Context context;
  std::string network;  ///< The name of the network that it was timed in, without folder or ending. It may be blank.
  double latency_ms = 0;
  bool profiled = true;  ///< It was timed within a running network, and not on its own.
  Part part = Part::train;
};

/// The timings of a table of operators. Rows whose `network` is an ONNX file are matched to its operators, and others
/// stand alone. It warns of rows that can be neither.
std::vector<OperatorTiming> parse_operator_timings(Frame table, const Runner& runner);

/// The same for the rows of layer, block and network tables that have a time.
std::vector<OperatorTiming> operator_timings_of(const Profile& profile);

}  // namespace archcast::data
