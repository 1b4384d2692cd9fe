#pragma once

#include <algorithm>
#include <set>
#include <span>

#include "space/blocks.hpp"
#include "space/space.hpp"

namespace archcast::space {

/// Once-for-All's MobileNetV3 (Cai et al., 2020): five stages of four slots, each with a kernel and an expansion.
SpacePtr make_ofa(const SpaceSpec& spec, double width);
/// Its ProxylessNAS at width 1.3, which has a sixth stage of one slot.
SpacePtr make_ofa_proxyless(const SpaceSpec& spec);
/// Its ResNet-50, in which the depths, the expansions and the width of each stage are chosen.
SpacePtr make_ofa_resnet50(const SpaceSpec& spec);

inline constexpr const char* proxyless_space = "ofa-proxyless-w1.3";
inline constexpr const char* resnet50_space = "ofa-resnet50";

namespace ofa {

/// MobileNetV3 has so many stages, and ProxylessNAS as many whose depth varies.
inline constexpr int stages = 5;
inline constexpr int stage_slots = 4;
inline constexpr int slots = stages * stage_slots;
inline constexpr std::array<int, 3> depths{2, 3, 4};
inline constexpr std::array<int, 3> kernels{3, 5, 7};
inline constexpr std::array<int, 3> expansions{3, 4, 6};

constexpr int kernel_of(int op) { return kernels[op / 3]; }
constexpr int expansion_of(int op) { return expansions[op % 3]; }
int depth_of(const Choices& choices, int stage);

/// The nearest multiple of 8, or the next one if that loses over 10%.
constexpr int round8(double value) {
  const int nearest = std::max(8, static_cast<int>(value + 4) / 8 * 8);
  return nearest < 0.9 * value ? nearest + 8 : nearest;
}

/// An inverted residual block. It has no expanding convolution if `middle` is the width of its input.
struct Block {
  int middle;
  int width;
  int kernel = 3;
  int stride = 1;
  graph::Activation activation = graph::Activation::relu;
  bool squeeze_excite = false;
  bool residual = false;
};
int add_block(graph::GraphBuilder& graph, int input, const Block& block);

/// Reads a token `d-k-e` for each slot, or a dict of `ks`, `e`, `d` and `r`.
Architecture parse(std::string_view text, const Space& space);

/// The dict that OFA's `set_active_subnet` takes, as JSON. A skipped slot has the smallest kernel and expansion.
std::string format_dict(const Architecture& architecture);

/// The names in the state dict of OFA's `OFAMobileNetV3` or `OFAProxylessNASNets`.
std::vector<WeightNames> checkpoint_names(const graph::Graph& graph, bool proxyless);

}  // namespace ofa
}  // namespace archcast::space
