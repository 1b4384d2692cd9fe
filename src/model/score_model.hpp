#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "data/frequencies.hpp"
#include "io/safetensors.hpp"
#include "model/network_options.hpp"
#include "model/sde.hpp"
#include "space/space.hpp"
#include "space/variable.hpp"

namespace archcast::model {

/// What a score model says of itself.
struct ScoreInfo {
  space::SpacePtr space;
  Sde sde;
  std::vector<space::Numbers>
      combinations;               ///< The values of the numeric variables that it can generate, in rising order.
  std::size_t rows = 0;           ///< How many architectures it learned from.
  data::Frequencies frequencies;  ///< The shares of the choices in those.
  ScoreOptions options;

  /// The resolution of each combination.
  std::vector<int> resolutions() const;

  Json to_json() const;
  static ScoreInfo from_json(const Json& json, space::SpacePtr space);
};

/// A diffusion model over a space's architectures. It is plain data, which only `neural` can run.
struct ScoreModel {
  ScoreInfo info;
  io::TensorMap tensors;

  /// The tensor of the sorted fingerprints of the architectures that it learned from, by which novelty is judged.
  static constexpr const char* learned_name = "learned";
};

struct ScoreTraining {
  ScoreOptions model;
  Sde sde;
  LoopOptions loop{.steps = 3000,
                   .batch = 256,
                   .learning_rate = 0.01,
                   .warmup = 100,
                   .weight_decay = 0.01,
                   .ema = 0.995,
                   .check_every = 200,
                   .patience = 0};
};

struct ScoreData {
  space::SpacePtr space;
  std::vector<space::Architecture> train, valid;
};

enum class Sampler : std::uint8_t { fast, euler };
inline constexpr std::array<std::string_view, 2> sampler_names{"fast", "euler"};

struct SamplerOptions {
  Sampler sampler = Sampler::fast;
  int steps = 0;      ///< 0 for the sampler's usual number.
  int corrector = 0;  ///< Langevin steps after each of the sampler's.
  double snr = 0.16;  ///< The signal-to-noise ratio, which sets the length of those.

  int step_count() const { return steps > 0 ? steps : (sampler == Sampler::fast ? 40 : 1000); }
};

}  // namespace archcast::model
