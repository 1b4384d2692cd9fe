#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace archcast {

enum class Sampler : std::uint8_t { fast, euler };
inline constexpr std::array<std::string_view, 2> sampler_names{"fast", "euler"};

struct SamplerOptions {
  Sampler sampler = Sampler::fast;
  int steps = 0;      ///< 0 for the sampler's usual number.
  int corrector = 0;  ///< Langevin steps after each of the sampler's.
  double snr = 0.16;  ///< Sets the length of those.

  int step_count() const { return steps > 0 ? steps : (sampler == Sampler::fast ? 40 : 1000); }
};

}  // namespace archcast
