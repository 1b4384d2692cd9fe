#pragma once

#include "api/shrinking/subnet.hpp"
#include "graph/edit/supernet.hpp"
#include "model/operators/priors.hpp"
#include "model/operators/traits.hpp"

namespace archcast::api {

/// What each choice of each block costs. Its MACs and weights are counted, and its latency is that which the latency
/// head predicts for its operators.
class CostModel {
 public:
  /// Of a block, or of the nodes outside any.
  using Costs = std::map<std::string, double>;
  /// The costs that are sums over the blocks.
  static inline const Strings additive{data::latency_label, "macs", "params", "weight_bytes"};

  /// `sources` are latency heads to start from. With no timing, the first one predicts. All must outlive it.
  CostModel(const graph::edit::Supernet& supernet, std::vector<const model::Output*> sources, Runner runner);

  /// Fits the head to the subnets that were timed.
  void learn(const Subnets& subnets);

  /// One past the last block stands for the nodes outside any.
  const Costs& of_block(std::size_t block, int size, graph::edit::Precision precision, int resolution) const;
  /// From its whole graph, which shows what the sum leaves out, such as changes of precision between blocks.
  Subnet estimate(const graph::edit::Plan& plan) const;

 private:
  using Choice = std::tuple<std::size_t, int, graph::edit::Precision, int>;
  struct Part {
    Costs costs;
    std::vector<model::OperatorTraits> operators;
    double graphs = 0;  ///< In how many it was seen. Its `costs` are the mean, and it has the operators of all.
  };

  void add_parts(const graph::edit::Plan& plan, const graph::Graph& graph);
  void update_latencies();
  double latency_of(const std::vector<gp::RateTerm>& terms) const;

  const graph::edit::Supernet& supernet_;
  std::vector<const model::Output*> sources_;
  Runner runner_;
  gp::RateModel rates_;
  bool edges_;
  std::optional<model::RateStart> start_;
  std::map<Choice, Part> parts_;
  std::map<graph::edit::Plan, std::vector<gp::RateTerm>> timed_terms_;
};

}  // namespace archcast::api
