#include "graph/onnx/attention.hpp"

#include <algorithm>
#include "core/error.hpp"
#include "core/limits.hpp"
#include "graph/onnx/proto.hpp"

namespace archcast::graph {

namespace {

/// A query, key or value.
struct HeadSizes {
  std::int64_t batch, length, head_size;
};

std::int64_t heads_attribute(const onnx::NodeProto& node, const char* name) {
  const std::int64_t heads = int_attribute(node, name, 0);
  if (heads < 1 || heads > 1 << 24) fail("its {} is missing or impossible", name);
  return heads;
}

/// It is [batch, length, heads × size], [batch, heads, length, size], or several as [batch, length, heads, n, size].
HeadSizes head_sizes(const Value* input, std::int64_t heads) {
  const Shape shape = input != nullptr ? input->shape : Shape();
  if (shape.size() == 3 && heads > 0 && shape[2] % heads == 0) return {shape[0], shape[1], shape[2] / heads};
  if (shape.size() == 4) return {shape[0], shape[2], shape[3]};
  if (shape.size() == 5) return {shape[0], shape[1], shape[4]};
  fail("an input of {} cannot be split into {} heads", format_shape(shape), heads);
}

/// A cache has its positions on the last axis but one.
std::int64_t past_length(const Value* past) {
  return past != nullptr && past->shape.size() > 1 ? past->shape.end()[-2] : 0;
}

/// A missing key or value is packed into the input before it.
AttentionSizes sizes_of_separate(const Operands& inputs, std::int64_t heads, std::int64_t key_heads,
                                 const Value* past) {
  const HeadSizes query = head_sizes(operand(inputs, 0), heads);
  const HeadSizes key = operand(inputs, 1) != nullptr ? head_sizes(inputs[1], key_heads) : query;
  const HeadSizes value = operand(inputs, 2) != nullptr ? head_sizes(inputs[2], key_heads) : key;
  const std::int64_t keys = past_length(past) + key.length;
  return {query.batch, heads, key_heads, query.length, keys, keys, key.head_size, value.head_size};
}

/// Its first input is [batch, length, (heads + 2 × key heads) × size].
AttentionSizes sizes_of_packed(const Operands& inputs, std::int64_t heads, std::int64_t key_heads, const Value* past) {
  const HeadSizes all = head_sizes(operand(inputs, 0), heads + (2 * key_heads));
  const std::int64_t keys = past_length(past) + all.length;
  return {all.batch, heads, key_heads, all.length, keys, keys, all.head_size, all.head_size};
}

AttentionSizes sizes_of_grouped(const onnx::NodeProto& node, const Operands& inputs) {
  const auto read = operand(inputs, 1) != nullptr ? sizes_of_separate : sizes_of_packed;
  AttentionSizes sizes =
      read(inputs, heads_attribute(node, "num_heads"), heads_attribute(node, "kv_num_heads"), operand(inputs, 3));
  // The past may be a buffer of the greatest length, of which this says how much is in use.
  if (const auto total = single_number(operand(inputs, 6))) {
    sizes.keys = to_integer(std::clamp<Number>(*total, 0, limits::tensor_elements));
    sizes.cache_length = std::max(sizes.keys, past_length(operand(inputs, 3)));
  }
  if (const std::int64_t window = int_attribute(node, "local_window_size", -1); window > 0)
    sizes.keys = std::min(sizes.keys, window);
  return sizes;
}

AttentionSizes sizes_of_projected(const onnx::NodeProto& node, const Operands& inputs) {
  const std::int64_t heads = heads_attribute(node, "num_heads");
  const Shape widths = ints_attribute(node, "qkv_hidden_sizes");
  if (widths.size() != 3) return sizes_of_packed(inputs, heads, heads, operand(inputs, 1));
  if (std::ranges::min(widths) < 0 || std::ranges::max(widths) > 1 << 24) fail("its qkv_hidden_sizes are impossible");
  const HeadSizes all = head_sizes(operand(inputs, 0), 1);
  const std::int64_t keys = past_length(operand(inputs, 1)) + all.length;
  return {all.batch, heads, heads, all.length, keys, keys, widths[1] / heads, widths[2] / heads};
}

}  // namespace

AttentionSizes attention_sizes(const onnx::NodeProto& node, const Operands& inputs) {
  if (node.domain() == projected_domain) return sizes_of_projected(node, inputs);
  if (node.op_type() == "GroupQueryAttention") return sizes_of_grouped(node, inputs);
  if (node.op_type() == "MultiHeadAttention") {
    const std::int64_t heads = heads_attribute(node, "num_heads");
    return sizes_of_separate(inputs, heads, heads, operand(inputs, 6));
  }
  const auto heads = [&](std::size_t at, const char* attribute) {
    const Value* input = operand(inputs, at);
    return input != nullptr && input->shape.size() == 4 ? input->shape[1] : heads_attribute(node, attribute);
  };
  return sizes_of_separate(inputs, heads(0, "q_num_heads"), heads(1, "kv_num_heads"), operand(inputs, 4));
}

std::vector<Shape> attention_shapes(const onnx::NodeProto& node, const Operands& inputs) {
  const AttentionSizes sizes = attention_sizes(node, inputs);
  const Shape result{sizes.batch, sizes.queries, to_integer(Number{1} * sizes.heads * sizes.value_size)};
  if (node.domain() == projected_domain)
    return {result, {2, sizes.batch, sizes.heads, sizes.cache_length, sizes.key_size}};
  return {result,
          {sizes.batch, sizes.key_heads, sizes.cache_length, sizes.key_size},
          {sizes.batch, sizes.key_heads, sizes.cache_length, sizes.value_size},
          {sizes.batch, sizes.heads, sizes.queries, sizes.keys}};
}

}  // namespace archcast::graph
