#pragma once

#include "api/run/run.hpp"
#include "eval/effects.hpp"
#include "eval/operator_times.hpp"
#include "io/input.hpp"
#include "io/read_options.hpp"

namespace archcast::api {

struct ExplainRequest {
  io::Input table;  ///< Architectures or ONNX files to explain one by one. It may be empty, except in the space `onnx`.
  io::ReadOptions read;
  ContextChoice context;
  Runner runner;
  std::uint64_t seed = 0;
  std::string space;  ///< The one to explain, if it is not the run's.
};

/// A run of ONNX files fills `models`, and any other `labels`.
struct Explanation {
  std::vector<eval::LabelEffects> labels;
  std::vector<eval::OperatorTimes> models;
  space::SpacePtr space;
};

/// With no hardware named, it explains each that the run knows.
Explanation explain(const Run& given, const ExplainRequest& request);

/// A row for each choice of each variable. If there are architectures, it has a row for each of their parts instead,
/// and for ONNX models one for each node.
data::Frame table_of_explanation(const Explanation& explanation);

}  // namespace archcast::api
