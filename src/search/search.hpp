#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/statistics.hpp"
#include "search/aim.hpp"
#include "search/problem.hpp"

namespace archcast::search {

enum class SearchMethod : std::uint8_t { automatic, diffusion, evolution, random, hybrid };
inline constexpr std::array<std::string_view, 5> search_method_names{"auto", "diffusion", "evolution", "random",
                                                                     "hybrid"};

struct DiffusionOptions {
  model::SamplerOptions sampler;
  /// The strongest pull toward the goal, in deviations of unguided samples. 0 turns guidance off, for limits too.
  double guidance = 16;
};

struct SearchOptions : Aim {
  bool cautious = false;  ///< The bounds hold for the 90% interval's end, and not only for the prediction.
  bool diverse = false;   ///< Each result is the best that clearly differs from those before it.
  SearchMethod method = SearchMethod::automatic;  ///< Hybrid if there is a score model, and otherwise evolution.
  DiffusionOptions diffusion;
  int budget = 0;  ///< How many architectures to look at. 0 for the method's usual number.
  int count = 10;
};

/// Draws `budget` guided samples of a score model into the archive. `neural` implements it.
using Diffusion = std::function<void(Archive& archive, const model::ScoreModel& model, std::size_t budget)>;

struct SearchResult {
  Archive archive;  ///< The problem, and all that was looked at.
  SearchMethod method;
  Indices best;  ///< Positions among the archive's candidates: the best first, or with several goals, spread along the
                 ///< front.
};

/// Each label comes from the first predictor that has it for the context, and the score model from the last that has
/// one. They must all be of one space. Throws a UserError if nothing meets the bounds.
SearchResult find_best(const std::vector<model::Predictor>& predictors, const SearchOptions& options,
                       const Diffusion& diffusion, const Runner& runner);

/// Such as "latency_ms ≤ 20".
std::string describe_limit(const Problem& problem, const Limit& limit);

}  // namespace archcast::search
