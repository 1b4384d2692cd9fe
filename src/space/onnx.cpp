#include "space/onnx.hpp"

#include <bit>
#include <cmath>

#include "core/error.hpp"
#include "graph/onnx_files.hpp"
#include "graph/operators.hpp"
#include "space/features.hpp"

namespace archcast::space {
namespace {

/// Choices are never negative, so each holds one byte.
using Fingerprint = std::array<std::uint8_t, 8>;

class Onnx final : public Space {
 public:
  Onnx()
      : Space({onnx_space}, {.graph_groups = {{"graph", onnx_cost_names.size() + graph::kind_count}}, .files = true}) {}

  Architecture parse(std::string_view text) const override { return as_architecture(graph::read_graph(text)); }

  std::string format(const Choices& choices) const override {
    Fingerprint parts{};
    std::ranges::copy(choices, parts.begin());
    return fmt::format("{:016x}", std::bit_cast<std::uint64_t>(parts));
  }

  FeatureTables feature_tables() const override { return {}; }

  /// For labels that are no sum over operators, such as accuracy: the log of each cost, and of each kind's count.
  std::vector<float> graph_features(const Architecture& architecture) const override {
    const graph::Graph none;
    const graph::Graph& network = architecture.graph ? *architecture.graph : none;
    std::vector<double> amounts(graph::kind_count);
    for (const graph::Operator& op : network.operators)
      ++amounts[static_cast<std::size_t>(graph::kind_of(network, op))];
    double inputs = 0;
    for (const int id : network.inputs) inputs += network.tensors[id].elements();
    amounts.insert(amounts.begin(),
                   {network.macs(), network.parameters, network.traffic_bytes(), network.peak_memory_bytes(), inputs});
    std::vector<float> features;
    for (const double amount : amounts) features.push_back(static_cast<float>(std::log1p(amount)));
    return features;
  }
};

}  // namespace

SpacePtr make_onnx() { return std::make_shared<Onnx>(); }

Architecture as_architecture(graph::Graph network) {
  const auto parts = std::bit_cast<Fingerprint>(network.fingerprint());
  return {{parts.begin(), parts.end()}, {}, std::make_shared<graph::Graph>(std::move(network))};
}

}  // namespace archcast::space
