#include "graph/network_file.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"
#include "core/version.hpp"

namespace archcast::graph {
namespace {

/// The positions in a tensor's list, and in an operator's.
enum TensorEntry : std::uint8_t { shape_entry, element_entry, constant_entry };
enum OperatorEntry : std::uint8_t { type_entry, inputs_entry, outputs_entry, details_entry };

Json details_of(const Operator& op) {
  Json details = Json::object();
  if (!op.kernel.empty()) details["kernel"] = op.kernel;
  if (op.stride != 1) details["stride"] = op.stride;
  if (op.dilation != 1) details["dilation"] = op.dilation;
  if (op.groups != 1) details["groups"] = op.groups;
  if (op.macs != 0) details["macs"] = op.macs;
  if (!op.understood) details["understood"] = false;
  return details;
}

Network restore_network(const Json& json) {
  Network network{.has_weights = false, .parameters = json.at("parameters"), .weight_bytes = json.at("weight_bytes")};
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
                         .understood = details.value("understood", true)});
  }
  network.inputs = positions(json.at("inputs"), 0);
  network.outputs = positions(json.at("outputs"), 0);
  if (json.at("fingerprint") != fmt::format("{:016x}", network.fingerprint()))
    fail("it does not match its fingerprint, so it is damaged");
  return network;
}

}  // namespace

std::string serialise_network(const Network& network) {
  Json tensors = Json::array();
  for (const Tensor& tensor : network.tensors)
    tensors.push_back(Json::array({tensor.shape, tensor.type.name(), tensor.constant ? 1 : 0}));
  Json operators = Json::array();
  for (const Operator& op : network.operators)
    operators.push_back(Json::array({op.type, op.inputs, op.outputs, details_of(op)}));
  return dump({{"format", "archcast-graph"},
               {"version", graph_version},
               {"fingerprint", fmt::format("{:016x}", network.fingerprint())},
               {"parameters", network.parameters},
               {"weight_bytes", network.weight_bytes},
               {"inputs", network.inputs},
               {"outputs", network.outputs},
               {"tensors", tensors},
               {"operators", operators}},
              -1);
}

Network parse_network(std::string_view text) {
  try {
    const Json json = parse_json(text);
    check_version("it", "graph", json.at("version").get<long>(), graph_version);
    return restore_network(json);
  } catch (const Json::exception&) {
    fail("the file is cut short or damaged");
  }
}

}  // namespace archcast::graph
