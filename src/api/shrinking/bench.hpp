#pragma once

#include "api/shrinking/request.hpp"
#include "api/shrinking/subnet.hpp"
#include "graph/edit/supernet.hpp"
#include "measure/runtime.hpp"

namespace archcast::api {

/// A subnet that has been written, so that it can be run.
struct WrittenSubnet {
  Subnet subnet;
  graph::GraphPtr graph;                          ///< It names the file.
  std::shared_ptr<const TemporaryFolder> folder;  ///< It holds that, unless the file is to stay.
};

/// Writes, scores and times subnets.
class Bench {
 public:
  /// `original` is the graph of the user's file. The runtime is null if nothing can be timed. All must outlive it.
  Bench(const ShrinkRequest& request, const graph::edit::Supernet& supernet, const graph::Graph& original,
        const engine::OnnxEnvironment& environment, measure::Runtime* runtime, Runner runner);

  /// From now on, subnets are scored on these.
  void use_samples(std::vector<io::Sample> samples);
  std::size_t calls() const { return scorer_.value().calls(); }

  /// Into `file`, or else a temporary one. The whole plan with no `file` is the user's own file.
  WrittenSubnet write(const graph::edit::Plan& plan, const Path& file = {}) const;
  /// Adds the labels from the samples. A probe gets only some of those. One that fails is marked as broken, with a
  /// warning.
  void score(WrittenSubnet& written) const;
  /// Adds those of the user's function or command.
  void add_own_labels(WrittenSubnet& written) const;

  enum class Care : std::uint8_t { for_search, for_results };
  bool can_time() const { return runtime_ != nullptr; }
  /// Times them in turns with the original, and adds their latencies and speed-ups. Returns the original's latency. One
  /// that the runtime refuses is marked as broken.
  data::Estimate time(const std::vector<WrittenSubnet*>& subnets, Care care, const Runner& runner) const;

 private:
  void leave_out(Subnet& subnet, const std::string& reason) const;

  const ShrinkRequest& request_;
  const graph::edit::Supernet& supernet_;
  graph::GraphPtr original_;
  const engine::OnnxEnvironment& environment_;
  measure::Runtime* runtime_;
  Runner runner_;
  std::optional<measure::Scorer> scorer_;
  mutable bool has_left_one_out_ = false;
  mutable double original_ms_ = INFINITY;  ///< As it was last timed.
};

}  // namespace archcast::api
