#pragma once

#include <cstdint>

#include "core/json.hpp"
#include "core/statistics.hpp"

namespace archcast::model {

/// What rows that an output had not learned from said of it.
enum class Verdict : std::uint8_t { useful, no_better_than_baselines, learned_nothing };
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::useful, "useful"},
                                       {Verdict::no_better_than_baselines, "no_better_than_baselines"},
                                       {Verdict::learned_nothing, "learned_nothing"}})

/// With fewer held-out rows, chance would decide a verdict, so none is passed.
inline constexpr std::size_t fewest_rows_to_judge = 8;

/// Whether the predictions are hardly closer to the measurements than their median is, and do not follow them either.
bool is_like_a_constant(Values measured, Values predicted);

}  // namespace archcast::model
