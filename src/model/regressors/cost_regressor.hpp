#pragma once

#include <array>
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// The costs that every graph has, and that can be goals and limits. The first two are in the order of space::cost.
inline constexpr std::array<const char*, 4> exact_cost_names{"macs", "params", "weight_bytes", "peak_memory_bytes"};

/// One of those, for an architecture's graph.
class CostRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "cost";

  /// Its position among exact_cost_names.
  explicit CostRegressor(std::size_t cost) : cost_(cost) {}

  data::Estimates predict(Batch& batch) const override {
    data::Estimates estimates;
    for (const space::Architecture& architecture : batch.architectures())
      estimates.push_back({cost_of(*batch.space().graph_of(architecture))});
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

 private:
  double cost_of(const graph::Graph& graph) const {
    if (column()) return cost_ == space::cost::macs ? graph.macs() : graph.parameters;
    return cost_ + 1 == exact_cost_names.size() ? graph.peak_memory_bytes() : graph.weight_bytes;
  }

  std::size_t cost_;
};

}  // namespace archcast::model
