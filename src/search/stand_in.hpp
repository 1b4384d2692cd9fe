// Searches a space whose graphs come from a user's function, and so are too slow to make for every candidate.
#pragma once

#include "search/problem.hpp"

namespace archcast::search {

/// Whether predicting it would call a user's function.
bool needs_built_graphs(const Quantity& quantity);

/// The quantity itself, unless it needs built graphs. Then the result is exact for each point that has its graph, and
/// for any other it is learned from those, over the variables alone. It learns again as more are built.
Quantity stand_in_for(Quantity quantity);

/// Runs `search` on stand-ins, builds the graphs of its most promising results, and repeats that until the best `count`
/// stay the same or the budget of graphs is spent. Returns an archive of all the points with graphs that a search has
/// reached, with their real values.
Archive search_with_few_graphs(const Problem& problem, std::size_t count, const std::function<void(Archive&)>& search,
                               const Runner& runner);

}  // namespace archcast::search
