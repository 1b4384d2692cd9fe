#pragma once

#include "space/space.hpp"

namespace archcast {

/// Once-for-All's MobileNetV3 (Cai et al., 2020): five stages of four slots, each with a kernel and an expansion.
SpacePtr make_ofa(const SpaceSpec& spec, double width);

namespace ofa {

inline constexpr int stages = 5;
inline constexpr int stage_slots = 4;
inline constexpr int slots = stages * stage_slots;
inline constexpr std::array<int, 3> depths{2, 3, 4};
inline constexpr std::array<int, 3> kernels{3, 5, 7};
inline constexpr std::array<int, 3> expansions{3, 4, 6};

constexpr int kernel_of(int op) { return kernels[op / 3]; }
constexpr int expansion_of(int op) { return expansions[op % 3]; }
int depth_of(const Ops& ops, int stage);

/// Reads 20 tokens `d-k-e`, or a dict of `ks`, `e`, `d` and `r`. `space` is the name that errors give.
Architecture parse(std::string_view text, std::string_view space);

}  // namespace ofa
}  // namespace archcast
