#include "api/shrinking/cost_model.hpp"

#include <set>

#include "api/shrinking/designs.hpp"
#include "core/parallel.hpp"
#include "model/operators/terms.hpp"
#include "model/regressors/operator_regressor.hpp"

namespace archcast::api {

CostModel::CostModel(const graph::edit::Supernet& supernet, std::vector<const model::Output*> sources, Runner runner)
    : supernet_(supernet),
      sources_(std::move(sources)),
      runner_(std::move(runner)),
      rates_(model::as_operator_regressor(sources_.front()->regressor)->parts().rates),
      edges_(model::as_operator_regressor(sources_.front()->regressor)->parts().edges) {
  // Between them, these few subnets hold every choice of every block.
  const graph::edit::Structure& structure = supernet.structure;
  std::size_t ranks = 0;
  for (const graph::edit::Block& block : structure.blocks) ranks = std::max(ranks, block.sizes.size());
  std::vector<graph::edit::Plan> plans;
  for (const int resolution : structure.resolutions.empty() ? std::vector{0} : structure.resolutions) {
    for (const graph::edit::Precision precision : precisions_of(structure)) {
      for (std::size_t rank = 0; rank < ranks; ++rank)
        plans.push_back(uniform_plan(structure, rank, precision, resolution));
    }
  }
  Progress progress(runner_, "costing blocks", plans.size());
  for (const graph::edit::Plan& plan : plans) {
    runner_.throw_if_cancelled();
    add_parts(plan, supernet.graph_of(plan));
    progress.advance();
  }
  update_latencies();
}

void CostModel::add_parts(const graph::edit::Plan& plan, const graph::Graph& graph) {
  const std::size_t outside = plan.sizes.size();
  std::unordered_map<std::string_view, std::size_t> blocks;
  for (const graph::edit::Node& node : graph.trained->nodes)
    blocks[node.name] = node.block == graph::edit::nobody ? outside : node.block;
  std::vector<Part> found(outside + 1);
  const std::vector<model::OperatorTraits> traits = model::describe_operators(graph);
  std::set<int> counted;
  std::size_t block = outside;
  for (std::size_t at = 0; at < traits.size(); ++at) {
    const graph::Operator& op = graph.operators[at];
    if (blocks.contains(op.name)) block = blocks.at(op.name);
    found[block].operators.push_back(traits[at]);
    found[block].costs["macs"] += op.macs;
    for (const int input : op.inputs) {
      if (input == graph::Tensor::none || !graph.tensors[input].constant || !counted.insert(input).second) continue;
      found[block].costs["params"] += graph.tensors[input].elements();
      found[block].costs["weight_bytes"] += graph.tensors[input].bytes();
    }
  }
  for (std::size_t at = 0; at <= outside; ++at) {
    Part& part = parts_[at < outside ? Choice(at, plan.sizes[at], plan.precisions[at], plan.resolution)
                                     : Choice(at, 0, {}, plan.resolution)];
    ++part.graphs;
    for (const std::string& name : additive)
      part.costs[name] += (found[at].costs[name] - part.costs[name]) / part.graphs;
    part.operators.insert(part.operators.end(), found[at].operators.begin(), found[at].operators.end());
  }
}

double CostModel::latency_of(const std::vector<gp::RateTerm>& terms) const {
  double sum = 0;
  for (const gp::RateTerm& term : terms) sum += rates_.time_of(term);
  return sum;
}

void CostModel::update_latencies() {
  std::vector<Part*> parts;
  for (auto& entry : parts_) parts.push_back(&entry.second);
  const double of_call = rates_.time_of(model::call_term());
  parallel_for(parts.size(), runner_.threads, [&](std::size_t at) {
    Part& part = *parts[at];
    const double with_call = latency_of(model::terms_of(part.operators, model::TimedAs::network, edges_));
    part.costs[data::latency_label] = std::max(with_call - of_call, 0.0) / part.graphs;
  });
}

void CostModel::learn(const Subnets& subnets) {
  std::vector<gp::RateSample> samples;
  for (const Subnet& subnet : subnets) {
    if (!subnet.is_timed) continue;
    std::vector<gp::RateTerm>& terms = timed_terms_[subnet.plan];
    if (terms.empty())
      terms =
          model::terms_of(model::describe_operators(supernet_.graph_of(subnet.plan)), model::TimedAs::network, edges_);
    samples.push_back({terms, std::log(subnet[data::latency_label])});
  }
  if (samples.empty()) return;
  if (!start_ && sources_.size() > 1) start_ = model::weigh_starts(samples, 0, sources_, runner_);
  const gp::RateModel& own = model::as_operator_regressor(sources_.front()->regressor)->parts().rates;
  rates_ =
      gp::fit_rates(samples, start_ ? start_->prior() : gp::RatePrior{own.group_deviations(), &own}, false, runner_)
          .model;
  update_latencies();
}

const CostModel::Costs& CostModel::of_block(std::size_t block, int size, graph::edit::Precision precision,
                                            int resolution) const {
  return parts_.at({block, size, precision, resolution}).costs;
}

Subnet CostModel::estimate(const graph::edit::Plan& plan) const {
  const graph::Graph graph = supernet_.graph_of(plan);
  Subnet subnet{plan};
  subnet.add_costs(graph);
  const gp::LogTime time =
      rates_.predict(model::terms_of(model::describe_operators(graph), model::TimedAs::network, edges_));
  const double reach = gp::ErrorDistribution::normal * time.deviation;
  subnet.values[data::latency_label] = {std::exp(time.mean), std::exp(time.mean - reach), std::exp(time.mean + reach)};
  return subnet;
}

}  // namespace archcast::api
