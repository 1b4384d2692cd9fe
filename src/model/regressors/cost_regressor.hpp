#pragma once

#include <array>
#include "core/parallel.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// The costs that every graph has, and that can be goals and limits. The first two are in the order of space::cost.
inline constexpr std::array exact_cost_names{"macs", "params", "weight_bytes", "peak_memory_bytes", "kv_cache_bytes"};

/// One of those, for an architecture's graph.
class CostRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "cost";

  /// Its position among exact_cost_names.
  explicit CostRegressor(std::size_t cost) : cost_(cost) {}

  bool reads_graphs() const override { return true; }
  data::Estimates predict(Batch& batch) const override {
    data::Estimates estimates(batch.architectures().size());
    parallel_for(estimates.size(), batch.runner().threads, [&](std::size_t row) {
      estimates[row] = {cost_of(*batch.space().graph_of(batch.architectures()[row]))};
    });
    return estimates;
  }
  Json save(const RegressorWriter& /*writer*/) const override { return {{"kind", kind}, {"column", cost_}}; }
  static RegressorPtr load(const Json& settings, RegressorReader& /*reader*/) {
    return std::make_shared<CostRegressor>(settings.at("column").get<std::size_t>());
  }

  /// Its column in a space's table of costs, which has none for bytes.
  std::optional<std::size_t> column() const {
    return cost_ <= space::cost::parameters ? std::optional(cost_) : std::nullopt;
  }

  double cost_of(const graph::Graph& graph) const {
    const std::string_view name = exact_cost_names.at(cost_);
    if (name == "macs") return graph.macs();
    if (name == "peak_memory_bytes") return graph.peak_memory_bytes();
    if (name == "kv_cache_bytes") return graph.kv_cache_bytes;
    return name == "params" ? graph.parameters : graph.weight_bytes;
  }

 private:
  std::size_t cost_;
};

}  // namespace archcast::model
