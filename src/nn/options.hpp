#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace archcast {

struct TransformerOptions {
  int layers = 2;
  int width = 32;
  int heads = 4;
  int feedforward = 64;
  double dropout = 0;
};

struct ScoreOptions {
  TransformerOptions encoder{.layers = 3};
  bool joined = false;  ///< The head sees every layer's output, and not only the last one's.
  int head_layers = 0;  ///< Hidden ones.
  int head_width = 64;
};

struct LayerOptions {
  int members = 4;
  int width = 128;
  int depth = 3;
};

enum class HeadKind : std::uint8_t { bayesian, plain };
inline constexpr std::array<std::string_view, 2> head_kind_names{"bayesian", "plain"};

struct PredictorOptions {
  TransformerOptions encoder;  ///< With no layers, there is no graph encoder.
  TransformerOptions task{.layers = 1};
  bool structure = true;
  int hidden = 64;
  HeadKind head = HeadKind::bayesian;
  int inducing = 384;
};

}  // namespace archcast
