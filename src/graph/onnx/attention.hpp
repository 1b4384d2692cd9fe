// The sizes of an attention, from ONNX's own operator or from ONNX Runtime's, each of which has several layouts.
#pragma once

#include <onnx/onnx_pb.h>
#include "graph/onnx/value.hpp"

namespace archcast::graph {

/// The domain of what is left of ONNX Runtime's `Attention` once its projection is split off. That takes the projected
/// input, and then the past.
inline constexpr const char* projected_domain = "archcast.projected";

struct AttentionSizes {
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t key_heads = 1;
  std::int64_t queries = 1;
  std::int64_t keys = 1;          ///< Those that a query meets, with the past.
  std::int64_t cache_length = 1;  ///< Of the cache that it gives, which may be a longer buffer.
  std::int64_t key_size = 1;      ///< Of one head.
  std::int64_t value_size = 1;

  /// Each query meets every key, and each result every value.
  double macs() const { return count_elements({batch, heads, queries, keys, key_size + value_size}); }
};

/// Throws a UserError if the inputs fit no layout.
AttentionSizes attention_sizes(const onnx::NodeProto& node, const Operands& inputs);

/// The shapes of the outputs of one of ONNX Runtime's attentions.
std::vector<Shape> attention_shapes(const onnx::NodeProto& node, const Operands& inputs);

}  // namespace archcast::graph
