#include "engine/observing.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "engine/onnx_session.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::engine {

graph::Graph read_observed_graph(const Path& file, graph::GivenInputs given) {
  graph::Graph guessed = graph::read_graph(file, given);
  Strings lacking = guessed.deciding_inputs;
  std::erase_if(lacking, [&](const std::string& name) {
    return given.values.contains(name) || (given.sample && given.sample->contains(name));
  });
  if (!lacking.empty()) guessed.deciding_inputs = lacking;
  if (guessed.deciding_inputs.empty() || !lacking.empty() || !guessed.has_weights) return guessed;

  given.observed = with_place(
      [&] { return file.string(); },
      [&] {
        const OnnxEnvironment environment({});
        return OnnxSession(environment, {file, graph::observing_onnx(guessed), inputs_for(guessed)}).results();
      });
  graph::Graph graph = graph::read_graph(file, given);
  graph.deciding_inputs.clear();  // Any size that is still open lies within a subgraph, and its operator is unknown.
  return graph;
}

}  // namespace archcast::engine
