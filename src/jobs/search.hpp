#pragma once

#include "jobs/inference.hpp"
#include "jobs/outcome.hpp"
#include "search/methods.hpp"

namespace archcast {

enum class SearchMethod : std::uint8_t { automatic, diffusion, evolution, random };
inline constexpr std::array<std::string_view, 4> search_method_names{"auto", "diffusion", "evolution", "random"};

struct SearchOptions {
  struct Bound {
    std::string label;
    double value = 0;
    bool upper = true;
  };

  Paths runs;  ///< Run folders, exports, or folders of exports.
  std::string maximize;
  std::string minimize;
  std::string pareto;
  std::vector<Bound> bounds;
  bool cautious = false;
  SearchMethod method = SearchMethod::automatic;  ///< Diffusion if a run has a score model, else evolution.
  DiffusionOptions diffusion;
  int budget = 0;                ///< How many architectures to look at. 0 for the method's usual number.
  std::vector<int> resolutions;  ///< Empty for those that the runs learned from.
  ContextChoice context;
  int count = 10;
  Path out;
  ComputeOptions compute;
  std::uint64_t seed = 0;
};

/// Writes the best architectures first, and a page with a plot of the front beside them.
Outcome search(const SearchOptions& options);

/// A number, which may end in k, M or G.
std::optional<double> parse_bound(std::string_view text);

}  // namespace archcast
