#include "model/operators/traits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace archcast::model {
namespace {

using graph::Family;
using graph::Kind;

double size_at(const graph::Shape& shape, std::ptrdiff_t axis) {
  if (axis < 0) axis += std::ssize(shape);
  return axis >= 0 && axis < shape.size() ? std::max(1.0, static_cast<double>(shape[axis])) : 1;
}

void describe_product(const graph::Graph& network, const graph::Operator& op, OperatorTraits& traits) {
  const graph::Tensor& output = network.tensors[op.outputs.front()];
  const double results = std::max(output.elements(), 1.0);
  if (traits.whole_attention) {
    // The result is [batch, heads, queries, size] or [batch, queries, heads × size], and the scores are not a tensor.
    const double keys = std::max(op.macs / results / 2, 1.0);
    traits.rows = size_at(output.shape, -2);
    traits.columns = size_at(output.shape, -1) / (output.shape.size() == 3 ? traits.groups : 1);
    traits.depth = keys;
    constexpr double passes_over_scores = 4;
    traits.activation_bytes += passes_over_scores * output.bytes() / traits.columns * keys;
  } else if (!op.kernel.empty()) {
    // The result may have its channels last.
    const double channels =
        traits.kind == Kind::transposed_conv ? size_at(output.shape, 1) : size_at(network.input_of(op, 1)->shape, 0);
    traits.rows = results / channels;
    traits.columns = std::max(1.0, channels / (traits.kind == Kind::grouped_conv ? traits.groups : 1));
    traits.depth = traits.kind == Kind::transposed_conv ? size_at(network.input_of(op, 1)->shape, 0)
                                                        : size_at(network.input_of(op, 1)->shape, 1);
  } else if (traits.kind == Kind::recurrent) {
    // The steps run one after another, and each multiplies a row for each sequence.
    const graph::Shape& input = network.input_of(op, 0)->shape;
    std::tie(traits.rows, traits.columns, traits.depth) =
        std::tuple(size_at(input, 1), size_at(output.shape, -1), size_at(input, -1));
  } else {
    traits.columns = size_at(output.shape, -1);
    traits.depth = std::max(op.macs / results, 1.0);
    traits.rows = traits.kind == Kind::dense ? results / traits.columns : size_at(output.shape, -2);
  }
}

void describe_sizes(const graph::Graph& network, const graph::Operator& op, OperatorTraits& traits) {
  const Family family = graph::family_of(traits.kind);
  const graph::Tensor& output = network.tensors[op.outputs.front()];
  const graph::Traffic traffic = graph::traffic_of(network, op);
  traits.macs = op.macs;
  traits.activation_bytes = traffic.read + traffic.written;
  traits.weight_bytes = traffic.weights;
  traits.elements = std::max(output.elements(), 1.0);
  traits.inner_size = size_at(output.shape, -1);
  traits.window = std::max(graph::count_elements(op.kernel), 1.0);
  traits.groups = std::max(static_cast<double>(op.groups), 1.0);
  traits.strided = op.stride > 1;
  traits.dilated = op.dilation > 1;
  traits.many_axes = output.shape.size() > 4;

  const graph::Tensor* first_activation = nullptr;
  for (std::size_t at = 0; at < op.inputs.size(); ++at) {
    const graph::Tensor* input = network.input_of(op, at);
    if (input == nullptr) continue;
    if (at < 2 && family == Family::elementwise && traits.kind != Kind::batch_norm)
      traits.broadcasts = traits.broadcasts || (input->elements() > 1 && input->elements() < output.elements());
    if (input->constant) continue;
    if (first_activation == nullptr) first_activation = input;
    if (traits.kind != Kind::slice && traits.kind != Kind::gather)
      traits.elements = std::max(traits.elements, input->elements());
  }
  const graph::Tensor& source = first_activation != nullptr ? *first_activation : output;
  traits.changes_inner =
      (family == Family::movement || family == Family::reduction) && size_at(source.shape, -1) != traits.inner_size;
  if (source.type.bits <= 8 && family != Family::movement) traits.precision = OperatorTraits::Precision::integer;
  if (source.type.floating && source.type.bits == 16) traits.precision = OperatorTraits::Precision::half;
  traits.channels = output.shape.size() == 4 ? size_at(output.shape, 1) : 1;
  constexpr std::int64_t page_elements = 1024;
  traits.plane_alignment =
      static_cast<double>(std::gcd(std::llround(size_at(source.shape, -1) * size_at(source.shape, -2)), page_elements));
  traits.whole_attention = op.understood && graph::is_attention(op);
  const graph::Tensor* second = network.input_of(op, 1);
  if (family != Family::product || network.input_of(op, 0) == nullptr || (second == nullptr && !traits.whole_attention))
    return;
  if (source.type.floating && second != nullptr && second->constant && second->type.bits <= 8)
    traits.precision =
        op.type.starts_with("DynamicQuantize") ? OperatorTraits::Precision::integer : OperatorTraits::Precision::packed;
  traits.widens = traits.precision == OperatorTraits::Precision::integer && output.type.bits > 8;
  describe_product(network, op, traits);
}

/// The latest of the producers that nothing else reads, or else the latest of all. Tensor::none if it has none.
int main_producer(const graph::Graph& network, const graph::Operator& op,
                  const std::vector<std::vector<int>>& consumers) {
  int latest = graph::Tensor::none;
  int latest_private = graph::Tensor::none;
  for (const int id : op.inputs) {
    const int producer = id == graph::Tensor::none ? id : network.tensors[id].producer;
    latest = std::max(latest, producer);
    if (producer != graph::Tensor::none && consumers[producer].size() == 1)
      latest_private = std::max(latest_private, producer);
  }
  return latest_private != graph::Tensor::none ? latest_private : latest;
}

}  // namespace

std::vector<OperatorTraits> describe_operators(const graph::Graph& network) {
  const auto consumers = network.consumers();
  std::vector<OperatorTraits> all(network.operators.size());
  for (std::size_t at = 0; at < all.size(); ++at) all[at].kind = graph::kind_of(network, network.operators[at]);
  for (std::size_t at = 0; at < all.size(); ++at) {
    const graph::Operator& op = network.operators[at];
    OperatorTraits& traits = all[at];
    describe_sizes(network, op, traits);
    if (consumers[at].size() == 1) traits.consumer = all[consumers[at].front()].kind;

    const int source = main_producer(network, op, consumers);
    if (source == graph::Tensor::none) continue;
    const OperatorTraits& producer = all[source];
    traits.producer = producer.kind;
    traits.only_reader = consumers[source].size() == 1;
    if (traits.only_reader && graph::family_of(traits.kind) == Family::elementwise)
      traits.anchor = graph::family_of(producer.kind) == Family::elementwise ? producer.anchor : producer.kind;
  }
  double weight_bytes = 1;
  for (const OperatorTraits& traits : all) weight_bytes += traits.weight_bytes;
  for (const int id : network.inputs) weight_bytes += network.tensors[id].bytes();
  for (OperatorTraits& traits : all) traits.network_weight_bytes = network.inputs.empty() ? 0 : weight_bytes;
  return all;
}

}  // namespace archcast::model
