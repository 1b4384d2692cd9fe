#include "graph/onnx/structure.hpp"

#include <onnx/inliner/inliner.h>

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <numeric>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Counts nodes as they would be with every function written out, and stops at the limit.
class NodeCounter {
 public:
  explicit NodeCounter(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions())
      functions_[{function.domain(), function.name(), function.overload()}] = &function;
  }

  void count(const Nodes& nodes, std::size_t depth = 0) {
    if (depth > limits::json_depth) fail("its functions call themselves, or are nested too deeply");
    for (const onnx::NodeProto& node : nodes) {
      if (++total_ > limits::graph_nodes) fail("it has over {} nodes, which is the limit", limits::graph_nodes);
      for_each_subgraph(node, [&](const onnx::GraphProto& graph) { count(graph.node(), depth + 1); });
      const auto called = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (called != functions_.end()) count(called->second->node(), depth + 1);
    }
  }

 private:
  std::map<std::array<std::string_view, 3>, const onnx::FunctionProto*> functions_;
  std::size_t total_ = 0;
};

constexpr std::string_view opset_note = "archcast opset ";

/// The inliner passes over a function of another opset than the model's. So each function gets the model's, and its
/// nodes a note of their own.
void equalise_opsets(onnx::ModelProto& model) {
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    for (onnx::OperatorSetIdProto& own : *function.mutable_opset_import()) {
      const auto of_model = std::ranges::find(model.opset_import(), own.domain(), &onnx::OperatorSetIdProto::domain);
      if (of_model == model.opset_import().end() || of_model->version() == own.version()) continue;
      for (onnx::NodeProto& node : *function.mutable_node()) {
        if (node.domain() == own.domain()) node.set_doc_string(fmt::format("{}{}", opset_note, own.version()));
      }
      own.set_version(of_model->version());
    }
  }
}

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  NodeCounter(model).count(model.graph().node());
  if (model.functions().empty()) return;
  equalise_opsets(model);
  try {
    onnx::inliner::InlineLocalFunctions(model);
  } catch (const std::runtime_error& error) {
    fail("its functions are damaged: {:.300}", error.what());
  }
}

std::vector<const onnx::NodeProto*> running_order(const onnx::GraphProto& graph) {
  std::unordered_map<std::string_view, int> writer;
  for (int at = 0; at < graph.node_size(); ++at) {
    for (const std::string& output : graph.node(at).output()) {
      if (!output.empty() && !writer.try_emplace(output, at).second)
        fail("{} writes {}, which another node writes too", describe_node(graph.node(at)), excerpt(output));
    }
  }
  // Each node points to those that it needs, so components are numbered in an order in which they can run.
  boost::adjacency_list<> needs(graph.node_size());
  bool in_order = true;
  for (int at = 0; at < graph.node_size(); ++at) {
    for (const std::string_view name : names_read_by(graph.node(at))) {
      const auto source = writer.find(name);
      if (source == writer.end()) continue;
      if (source->second == at) fail("the graph has a cycle: {} reads its own output", describe_node(graph.node(at)));
      boost::add_edge(at, source->second, needs);
      in_order = in_order && source->second < at;
    }
  }
  std::vector<int> step(graph.node_size());
  std::iota(step.begin(), step.end(), 0);
  if (!in_order) boost::strong_components(needs, step.data());

  std::vector<const onnx::NodeProto*> order(graph.node_size());
  for (int at = 0; at < graph.node_size(); ++at) {
    if (const onnx::NodeProto* other = std::exchange(order[step[at]], &graph.node(at)))
      fail("the graph has a cycle through {} and {}", describe_node(*other), describe_node(graph.node(at)));
  }
  return order;
}

int opset_of(const onnx::NodeProto& node, int of_model) {
  if (!node.doc_string().starts_with(opset_note)) return of_model;
  return static_cast<int>(
      std::clamp(parse_integer(node.doc_string().substr(opset_note.size())).value_or(of_model), 1L, 1000L));
}

}  // namespace archcast::graph
