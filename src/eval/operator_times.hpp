#pragma once

#include <string>
#include <vector>

#include "model/predictor.hpp"

namespace archcast::eval {

/// Where an ONNX model is predicted to spend its time on one hardware.
struct OperatorTimes {
  /// One node, or all nodes of one type of operator. The cost of calling any model counts as a node "(call)".
  struct Part {
    std::string name;  ///< Blank for a whole type.
    std::string type;
    std::string output_shape;  ///< Blank for a whole type.
    std::size_t nodes = 1;
    double macs = 0;
    data::Estimate time;  ///< In ms. The ends of a type's interval are the sums of its nodes' ends.
  };

  std::size_t row = 0;  ///< Its position among all the rows that are explained.
  std::string file;
  std::string hardware;
  data::Estimate total;
  Strings warnings;
  std::vector<Part> types;  ///< The slowest first.
  std::vector<Part> nodes;  ///< The slowest first.
};

/// `output` must be one of latency, in the space `onnx`.
OperatorTimes time_operators(const model::Predictor& predictor, const model::Output& output,
                             const space::Architecture& architecture, const Runner& runner);

}  // namespace archcast::eval
