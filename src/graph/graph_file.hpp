// A network's operators and shapes as a small JSON file, so that a run folder needs none of the ONNX files that it
// learned from. docs/formats.md gives the layout.
#pragma once

#include "graph/graph.hpp"

namespace archcast::graph {

inline constexpr const char* graph_file_ending = ".graph.json";

/// It leaves out the names of tensors and operators.
std::string serialise_graph(const Graph& network);
/// Throws a UserError if the text is damaged, or of a newer version.
Graph parse_graph(std::string_view text);

}  // namespace archcast::graph
