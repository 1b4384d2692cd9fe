#pragma once

#include <string>
#include <vector>

#include "graph/layer.hpp"

namespace archcast::data {

struct NamedValue {
  std::string name;
  double value;
};

/// A layer's sizes as numbers. `with_costs` adds out_h, out_w, macs, bytes_in, bytes_out and weights.
std::vector<NamedValue> describe_layer(const graph::Layer& layer, bool with_costs);
/// 1 or 0 for each activation, type and layout.
std::vector<NamedValue> layer_flags(const graph::Layer& layer);

/// Its operator, with depthwise_conv2d and dilated_conv2d told apart from conv2d.
std::string workload_of(const graph::Layer& layer);
/// Such as "conv2d 1×56×56×64→128 k3 s2".
std::string layer_title(const graph::Layer& layer);

}  // namespace archcast::data
