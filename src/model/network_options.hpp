#pragma once

// The sizes of the networks, and how they are trained. docs/config.md describes each.

#include <array>
#include <cstdint>
#include <string_view>

#include "core/json.hpp"

namespace archcast::model {

struct TransformerOptions {
  int layers = 2;
  int width = 32;
  int heads = 4;
  int feedforward = 64;
  double dropout = 0;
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

struct ScoreOptions {
  TransformerOptions encoder{.layers = 3};
  bool joined = false;  ///< The head sees every layer's output, and not only the last one's.
  int head_layers = 0;  ///< The head's hidden layers.
  int head_width = 64;
};

struct LayerOptions {
  int members = 4;
  int width = 128;
  int depth = 3;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TransformerOptions, layers, width, heads, feedforward, dropout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PredictorOptions, encoder, task, structure, hidden, inducing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScoreOptions, encoder, joined, head_layers, head_width)

enum class Schedule : std::uint8_t { cosine, constant };
inline constexpr std::array<std::string_view, 2> schedule_names{"cosine", "constant"};

struct LoopOptions {
  int steps = 2000;
  int batch = 64;
  double learning_rate = 0.003;
  Schedule schedule = Schedule::cosine;
  int warmup = 50;  ///< In steps.
  double weight_decay = 0.05;
  double clip = 1;    ///< The largest norm of the gradient. 0 for no limit.
  double ema = 0.99;  ///< The decay of the weights' moving average, which is what is validated and kept.
  int check_every = 50;
  int patience = 12;  ///< Checks without a better validation loss before stopping. 0 never stops early.
};

enum class Loss : std::uint8_t { huber, mse, ranking, both };
inline constexpr std::array<std::string_view, 4> loss_names{"huber", "mse", "ranking", "both"};

struct ObjectiveOptions {
  Loss loss = Loss::huber;
  double noise = 0;  ///< If not 0, half the rows get noise of a deviation up to this on their centred nodes.
  int samples = 8;   ///< Images drawn from each class in each step.
};

struct PredictorTraining {
  PredictorOptions model;
  LoopOptions loop;
  ObjectiveOptions objective;
};

struct LayerTraining {
  LayerOptions model;
  LoopOptions loop{.steps = 3000, .batch = 256, .learning_rate = 0.004, .warmup = 100, .check_every = 100};
};

}  // namespace archcast::model
