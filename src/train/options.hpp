#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace archcast {

enum class Schedule : std::uint8_t { cosine, constant };
inline constexpr std::array<std::string_view, 2> schedule_names{"cosine", "constant"};

struct LoopOptions {
  int steps = 2000;
  int batch = 64;
  double learning_rate = 0.003;
  Schedule schedule = Schedule::cosine;
  int warmup = 50;  ///< Steps.
  double weight_decay = 0.05;
  double clip = 1;    ///< The largest norm of the gradient. 0 for none.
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

/// The state of training at one check.
struct LogEntry {
  int step = 0;
  double learning_rate = 0;
  double train_loss = 0;
  double valid_loss = 0;  ///< NaN with no validation rows.
};

}  // namespace archcast
