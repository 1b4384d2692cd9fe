#pragma once

#include "api/shrinking/request.hpp"
#include "graph/edit/model.hpp"
#include "io/samples.hpp"
#include "model/subnets/watching.hpp"

namespace archcast::api {

/// The user's distinct samples, dealt at random: half for refitting, a quarter for the search, and a quarter for the
/// final figures. No part takes more than its work needs.
class SampleSets {
 public:
  /// Reads up to 4,000. Throws a UserError if they are too few, do not fit the model, or hold NaN.
  SampleSets(const ShrinkRequest& request, const Runner& runner);

  model::Calls for_refitting() const;
  std::vector<io::Sample> for_search() const { return read(search_); }
  std::vector<io::Sample> held_out() const { return read(held_out_); }
  /// The original's graph for the call that is timed, which is its `sample`.
  const graph::Graph& timed_graph() const { return timed_graph_; }
  /// Tells other samples apart.
  std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  io::Sample at(std::size_t call) const;
  std::vector<io::Sample> read(const Indices& calls) const;
  void deal(const Indices& calls, double macs_of_call);
  Indices distinct_calls(std::uint64_t seed);

  Runner runner_;
  graph::Arrays fixed_;  ///< The inputs that the user gave values for.
  std::optional<io::Samples> samples_;
  bool has_labels_ = true;
  graph::Graph timed_graph_;
  std::uint64_t fingerprint_ = 0;
  Indices refitting_, search_, held_out_;
};

}  // namespace archcast::api
