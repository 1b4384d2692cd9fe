#pragma once

#include "core/runner.hpp"
#include "graph/graph.hpp"
#include "neural/proxies/scores.hpp"

namespace archcast::neural {

/// The graph must have layers, or a file with its weights. Throws a UserError if it has an operator that cannot be run.
ProxyScores score_proxies(const graph::Graph& graph, std::uint64_t seed, const Runner& runner);

}  // namespace archcast::neural
