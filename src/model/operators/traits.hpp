#pragma once

#include <optional>

#include "graph/operators.hpp"

namespace archcast::model {

/// All about one operator that bears on its time. Operators with equal traits cost the same.
struct OperatorTraits {
  enum class Precision : std::uint8_t {
    full,
    half,
    integer,
    packed  ///< Only its weights are quantised.
  };

  graph::Kind kind = graph::Kind::unknown;
  Precision precision = Precision::full;

  // Its edges, which decide whether a runtime can fuse it, and what layout its input arrives in.
  std::optional<graph::Kind> producer;
  bool only_reader = false;  ///< Nothing else reads that producer's result.
  /// For an element-wise operator, the other kind of operator at the head of its unbranched chain.
  std::optional<graph::Kind> anchor;
  std::optional<graph::Kind> consumer;  ///< If it has exactly one.

  double macs = 0;
  double activation_bytes = 0;
  double weight_bytes = 0;

  // A product is taken as one of a [rows, depth] and a [depth, columns] matrix.
  double rows = 1;
  double columns = 1;
  double depth = 1;

  double elements = 1;    ///< Of its largest activation.
  double inner_size = 1;  ///< The size of its result's last axis, which is the one that is contiguous in memory.
  double window = 1;      ///< The elements of its kernel.
  double groups = 1;
  bool strided = false;
  bool dilated = false;
  bool broadcasts = false;     ///< One input is repeated along some axes of the other.
  bool changes_inner = false;  ///< It moves or reduces the last axis.
  bool many_axes = false;      ///< It has over four.

  // These are known only in a whole graph, and not in a list of layers or for a kernel on its own.
  /// Its network's weights and inputs. Their size decides which cache, if any, keeps them between runs.
  double network_weight_bytes = 0;
  bool whole_attention = false;  ///< It computes both products of an attention, and the softmax.
  bool widens = false;           ///< It computes in integers, and does not quantise its result.
  double channels = 1;           ///< The size of the second axis of a result that has four.
  /// The largest power of two that divides the elements of its input's last two axes. With a large one, a step across
  /// channels or heads always meets the same few sets of a cache.
  double plane_alignment = 1;

  auto operator<=>(const OperatorTraits&) const = default;
};

/// For each operator of the network.
std::vector<OperatorTraits> describe_operators(const graph::Graph& network);

}  // namespace archcast::model
