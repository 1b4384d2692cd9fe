#include "graph/onnx/observing.hpp"

#include <onnx/defs/attr_proto_util.h>
#include "graph/onnx/completing.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/reader.hpp"
#include "graph/onnx/structure.hpp"

namespace archcast::graph {

namespace {

void add_output(onnx::GraphProto& graph, const char* type, const std::string& input, const std::string& output) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(type);
  node.add_input(input);
  node.add_output(output);
  graph.add_output()->set_name(output);
}

/// Has the loop give the number of each of its steps too.
void count_steps(onnx::NodeProto& loop) {
  for (onnx::AttributeProto& attribute : *loop.mutable_attribute()) {
    if (attribute.name() != "body" || attribute.g().input().empty()) continue;
    add_output(*attribute.mutable_g(), "Identity", attribute.g().input(0).name(), steps_output(loop) + "/one");
    loop.add_output(steps_output(loop));
  }
}

/// Shape takes no sequence or map.
bool gives_tensors(const onnx::NodeProto& node) {
  const std::string& type = node.op_type();
  const bool of_sequence = type.find("Sequence") != std::string::npos &&
                           !position({"SequenceAt", "ConcatFromSequence", "ReverseSequence"}, type);
  return !of_sequence && !position({"Constant", "Identity", "Optional", "ZipMap"}, type);
}

}  // namespace

std::string observing_model(const Graph& network) {
  onnx::ModelProto model = completed_model(network, 0);
  inline_functions(model);
  onnx::GraphProto& graph = *model.mutable_graph();
  const int own_nodes = graph.node_size();
  graph.clear_output();
  for (int at = 0; at < own_nodes; ++at) {
    onnx::NodeProto& node = *graph.mutable_node(at);
    if (node.output().empty()) continue;
    if (node.op_type().starts_with("Random") && find_attribute(node, "seed") == nullptr)
      *node.add_attribute() = onnx::MakeAttribute("seed", static_cast<float>(at));
    if (node.op_type() == "Loop") count_steps(node);
    if (node.op_type() == "If" && !node.input().empty())
      add_output(graph, "Identity", node.input(0), condition_output(node));
    for (const std::string& output : node.output()) {
      if (!output.empty() && gives_tensors(node)) add_output(graph, "Shape", output, shape_output(output));
    }
  }
  return model.SerializeAsString();
}

}  // namespace archcast::graph
