#include "graph/graph_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "core/version.hpp"

namespace archcast::graph {
namespace {

/// The positions in a tensor's list, and in an operator's.
enum TensorEntry : std::uint8_t { shape_entry, element_entry, constant_entry };
enum OperatorEntry : std::uint8_t { type_entry, inputs_entry, outputs_entry, details_entry };

/// Only what differs from the defaults.
std::string details_of(const Operator& op) {
  Strings details;
  if (!op.kernel.empty()) details.push_back(fmt::format(R"("kernel":{})", op.kernel));
  if (op.stride != 1) details.push_back(fmt::format(R"("stride":{})", op.stride));
  if (op.dilation != 1) details.push_back(fmt::format(R"("dilation":{})", op.dilation));
  if (op.groups != 1) details.push_back(fmt::format(R"("groups":{})", op.groups));
  if (op.macs != 0) details.push_back(fmt::format(R"("macs":{})", op.macs));
  if (!op.understood) details.emplace_back(R"("understood":false)");
  if (op.multiplies_by_zero) details.emplace_back(R"("by_zero":true)");
  return join(details, ",");
}

Graph restore_network(const Json& json) {
  Graph network{.has_weights = false, .parameters = json.at("parameters"), .weight_bytes = json.at("weight_bytes")};
  for (const Json& entry : json.at("tensors"))
    network.add(Tensor{.shape = entry.at(shape_entry),
                       .type = ElementType::named(entry.at(element_entry).get<std::string>()),
                       .constant = entry.at(constant_entry) == 1});
  const auto positions = [&](const Json& list, int least) {
    const auto is_position = [&](const Json& id) {
      return id.is_number_integer() && id >= least && id < std::ssize(network.tensors);
    };
    if (!std::ranges::all_of(list, is_position)) fail("it refers to a tensor that it lacks");
    return list.get<std::vector<int>>();
  };
  for (const Json& entry : json.at("operators")) {
    const Json& details = entry.at(details_entry);
    if (entry.at(outputs_entry).empty()) fail("an operator has no output");
    network.add(Operator{.type = entry.at(type_entry),
                         .inputs = positions(entry.at(inputs_entry), Tensor::none),
                         .outputs = positions(entry.at(outputs_entry), 0),
                         .kernel = details.value("kernel", Shape()),
                         .stride = details.value("stride", 1L),
                         .dilation = details.value("dilation", 1L),
                         .groups = details.value("groups", 1L),
                         .macs = details.value("macs", 0.0),
                         .understood = details.value("understood", true),
                         .multiplies_by_zero = details.value("by_zero", false)});
  }
  network.inputs = positions(json.at("inputs"), 0);
  network.outputs = positions(json.at("outputs"), 0);
  if (json.at("fingerprint") != fmt::format("{:016x}", network.fingerprint()))
    fail("it does not match its fingerprint, so it is damaged");
  return network;
}

}  // namespace

std::string serialise_graph(const Graph& network) {
  // A tree of JSON values would take longer to build than the ONNX file took to read.
  Strings tensors;
  for (const Tensor& tensor : network.tensors)
    tensors.push_back(fmt::format(R"([{},"{}",{:d}])", tensor.shape, tensor.type.name(), tensor.constant));
  Strings operators;
  for (const Operator& op : network.operators)
    operators.push_back(fmt::format("[{},{},{},{{{}}}]", dump(op.type, -1), op.inputs, op.outputs, details_of(op)));
  return fmt::format(
      R"({{"format":"archcast-graph","version":{},"fingerprint":"{:016x}","parameters":{},"weight_bytes":{},)"
      R"("inputs":{},"outputs":{},"tensors":[{}],"operators":[{}]}})",
      graph_version, network.fingerprint(), network.parameters, network.weight_bytes, network.inputs, network.outputs,
      join(tensors, ","), join(operators, ","));
}

Graph parse_graph(std::string_view text) {
  try {
    const Json json = parse_json(text);
    check_version("it", "graph", json.at("version").get<long>(), graph_version);
    return restore_network(json);
  } catch (const Json::exception&) {
    fail("the file is cut short or damaged");
  }
}

}  // namespace archcast::graph
