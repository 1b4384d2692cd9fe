#include "graph/onnx/completing.hpp"

#include <algorithm>
#include <cmath>

#include <cstring>
#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"
#include "graph/onnx/interface.hpp"
#include "graph/onnx/parsing.hpp"
#include "graph/onnx/proto.hpp"
#include "graph/onnx/storage.hpp"

namespace archcast::graph {
namespace {

/// The names of the tensors that are added to something, and so may be near zero and of either sign.
std::unordered_set<std::string> shifts_of(const onnx::GraphProto& graph) {
  static const std::map<std::string, std::vector<int>> positions{{"Add", {0, 1}},
                                                                 {"Sub", {0, 1}},
                                                                 {"Conv", {2}},
                                                                 {"ConvTranspose", {2}},
                                                                 {"Gemm", {2}},
                                                                 {"BatchNormalization", {2, 3}},
                                                                 {"LayerNormalization", {2}},
                                                                 {"InstanceNormalization", {2}},
                                                                 {"GroupNormalization", {2}}};
  std::unordered_set<std::string> names;
  for (const onnx::NodeProto& node : graph.node()) {
    const auto found = positions.find(node.op_type());
    for (const int position : found == positions.end() ? std::vector<int>() : found->second) {
      if (position < node.input_size()) names.insert(node.input(position));
    }
  }
  return names;
}

/// A runtime may keep equal tensors only once, so each quantised matrix gets bytes of its own.
std::string random_bytes(std::size_t size, std::uint64_t seed) {
  std::string bytes(size + sizeof(seed), '\0');
  for (std::size_t at = 0; at < size; at += sizeof(seed)) {
    const std::uint64_t word = mix_seed(seed, at);
    std::memcpy(&bytes[at], &word, sizeof(word));
  }
  bytes.resize(size);
  return bytes;
}

/// Matrices keep the size of what they multiply, shifts are small, and all else is a positive scale or variance. So
/// activations stay finite, and above the tiny numbers that slow some processors down.
void fill_in(onnx::TensorProto& tensor, bool is_shift, std::uint64_t seed) {
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const double elements = count_elements(shape);
  const bool is_matrix = shape.size() > 1 && std::ranges::count(shape, 1) + 1 < shape.size();
  const DataType type = data_type_of(tensor.data_type());
  tensor.clear_external_data();
  tensor.clear_data_location();
  const auto fill = [&](double mean, double deviation) {
    tensor.set_raw_data(Array::random(type, shape, mean, deviation, seed).bytes);
  };
  if (!is_real(type)) {
    // Zero is a valid index and zero point.
    const ElementType element = element_type(tensor.data_type());
    const auto size = static_cast<std::size_t>(std::ceil(elements * element.bits / 8));
    const bool is_quantised = is_matrix && !element.floating && element.bits <= 8 && type != DataType::boolean;
    tensor.set_raw_data(is_quantised ? random_bytes(size, seed) : std::string(size, '\0'));
  } else if (is_shift) {
    fill(0, 0.1);
  } else if (is_matrix) {
    fill(0, std::sqrt(static_cast<double>(shape.front()) / elements));
  } else {
    fill(shape.empty() ? 0.05 : 0.8, shape.empty() ? 0 : 0.05);
  }
}

/// Makes initializers with no values out of the inputs that stand for weights, and fixes the sizes of the others.
void settle_inputs(onnx::ModelProto& model, const Graph& network) {
  onnx::GraphProto& graph = *model.mutable_graph();
  const auto weights = weight_inputs(graph);
  for (onnx::ValueInfoProto& input : *graph.mutable_input()) {
    const int data_type = input.type().tensor_type().elem_type();
    for (const int id : network.inputs) {
      if (network.tensors[id].name == input.name())
        set_type(*input.mutable_type(), data_type, network.tensors[id].shape);
    }
    if (!weights.contains(input.name())) continue;
    onnx::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(input.name());
    tensor.set_data_type(data_type);
    for (const std::int64_t size : declared_shape(input.type())) tensor.add_dims(size);
  }
  // From version 4 on, an initializer that is also an input may change, so a runtime would not fold it.
  if (model.ir_version() < 4) return;
  const auto removed =
      std::ranges::remove_if(*graph.mutable_input(), [&](const auto& input) { return weights.contains(input.name()); });
  graph.mutable_input()->erase(removed.begin(), removed.end());
}

}  // namespace

onnx::ModelProto completed_model(const Graph& network, std::uint64_t seed) {
  onnx::ModelProto model = parse_model(network.file);
  settle_inputs(model, network);
  double bytes = 0;
  for_each_tensor(*model.mutable_graph(), [&](const onnx::TensorProto& tensor) {
    bytes += std::abs(count_elements({tensor.dims().begin(), tensor.dims().end()})) *
             element_type(tensor.data_type()).bits / 8;
  });
  if (bytes > 2e9)
    fail("its weights take over 2 GB, which one ONNX file cannot hold; give it its weights and fixed sizes yourself");

  const auto shifts = shifts_of(model.graph());
  TensorStorage storage(network.file);
  for_each_tensor(*model.mutable_graph(), [&](onnx::TensorProto& tensor) {
    const Storage where = storage.of(tensor);
    if (where == Storage::external) tensor = storage.loaded(tensor);
    if (where == Storage::absent) fill_in(tensor, shifts.contains(tensor.name()), seed = mix_seed(seed, 1));
  });
  return model;
}

std::string complete_model(const Graph& network, std::uint64_t seed) {
  return completed_model(network, seed).SerializeAsString();
}

}  // namespace archcast::graph
