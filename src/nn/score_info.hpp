#pragma once

#include <vector>

#include "data/frequencies.hpp"
#include "data/serial.hpp"
#include "nn/options_json.hpp"
#include "nn/sde.hpp"

namespace archcast {

/// What an exported score model says of itself.
struct ScoreInfo {
  SpaceSpec space;
  Sde sde;
  std::vector<int> resolutions;  ///< Those that it can generate, in rising order.
  std::size_t rows = 0;          ///< That it learned from.
  Frequencies frequencies;       ///< In those rows.
  ScoreOptions model;
  int modules = 0;  ///< The module_version that it was made with.
};

NLOHMANN_JSON_SERIALIZE_ENUM(SdeKind, {{SdeKind::ve, "ve"}, {SdeKind::vp, "vp"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sde, kind, sigma_min, sigma_max, beta_min, beta_max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Frequencies, operations, depths, resolutions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ScoreInfo, space, sde, resolutions, rows, frequencies, model, modules)

inline constexpr const char* score_format = "archcast-score-model";

}  // namespace archcast
