#include "space/network_space.hpp"

#include "core/error.hpp"
#include "space/built_graphs.hpp"
#include "space/columns/column_space.hpp"

namespace archcast::space {
namespace {

class NetworkSpace final : public ColumnSpace {
 public:
  NetworkSpace(const Space& plain, std::shared_ptr<const NetworkFunction> function)
      : ColumnSpace(plain.columns(), plain.spec(), NetworkSource::from_function), graphs_(std::move(function)) {}

  BuiltGraphs* built_graphs() const override { return &graphs_; }

  graph::GraphPtr graph_of(const Architecture& point) const override {
    return point.graph ? point.graph : graphs_.get_or_build(*this, point);
  }
  graph::Graph build_graph(const Architecture& point) const override { return *graph_of(point); }

  graph::Graph write_network(const Architecture& point, const Path& file, const Runner& runner) const override {
    return graphs_.write(*this, point, file, runner);
  }

  std::optional<Architecture> repair(Architecture point, Rng& rng) const override {
    std::optional<Architecture> repaired = ColumnSpace::repair(std::move(point), rng);
    return repaired && graphs_.has_failed(*repaired) ? std::nullopt : repaired;
  }

 private:
  mutable BuiltGraphs graphs_;
};

}  // namespace

SpacePtr with_network(const SpacePtr& space, std::shared_ptr<const NetworkFunction> function, const Runner& runner) {
  if (space->name() != columns_space)
    fail("{} is for a space of columns, and this one is {}", option_name("network"), space->name());
  const bool has_function = function != nullptr;
  const auto result = std::make_shared<NetworkSpace>(*space, std::move(function));
  const BuiltGraphs* earlier = space->built_graphs();
  if (earlier == nullptr) return result;
  result->built_graphs()->remember(*earlier);
  result->built_graphs()->expect_witnesses(earlier->witnesses());
  if (has_function) result->built_graphs()->check_witnesses(*result, runner);
  return result;
}

SpacePtr with_network(const SpacePtr& space, const Runner& runner) {
  const bool has_it = space->built_graphs() != nullptr && space->built_graphs()->function() == runner.network;
  return !runner.network || has_it ? space : with_network(space, runner.network, runner);
}

}  // namespace archcast::space
