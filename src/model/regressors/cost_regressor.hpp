#pragma once

#include <memory>

#include "model/batch.hpp"
#include "model/regressor.hpp"
#include "model/regressors/registry.hpp"

namespace archcast::model {

/// The exact MACs or parameters of an architecture's graph.
class CostRegressor final : public Regressor {
 public:
  static constexpr const char* kind = "cost";

  /// `column` is cost::macs or cost::parameters.
  explicit CostRegressor(space::cost::Column column) : column_(column) {}

  data::Estimates predict(Batch& batch) const override {
    data::Estimates estimates;
    for (const space::Architecture& architecture : batch.architectures()) {
      const graph::GraphPtr graph = batch.space().graph_of(architecture);
      estimates.push_back({column_ == space::cost::macs ? graph->macs() : graph->parameters});
    }
    return estimates;
  }

  Json save(const RegressorWriter& /*writer*/) const override { return {{"kind", kind}, {"column", column_}}; }

  static RegressorPtr load(const Json& settings, RegressorReader& /*reader*/) {
    return std::make_shared<CostRegressor>(settings.at("column").get<space::cost::Column>());
  }

  space::cost::Column column() const { return column_; }

 private:
  space::cost::Column column_;
};

}  // namespace archcast::model
