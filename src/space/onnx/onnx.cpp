#include "space/onnx/onnx.hpp"

#include <bit>
#include <cmath>

#include <fmt/ranges.h>
#include "core/error.hpp"
#include "graph/onnx_files.hpp"
#include "graph/operators.hpp"
#include "space/features.hpp"
#include "space/registry.hpp"

namespace archcast::space {
namespace {

/// The first graph features are the logarithms of these.
constexpr std::array cost_names{"MACs", "parameters", "bytes of traffic", "bytes of peak memory", "input elements"};

class Onnx final : public Space {
 public:
  Onnx()
      : Space({onnx_space}, {.graph_groups = {{"graph", cost_names.size() + graph::kind_count}},
                             .graph_costs = {cost_names.begin(), cost_names.end()},
                             .suits_encoder = false,
                             .learns_from_graphs = true}) {}

  Architecture parse(std::string_view text) const override {
    return Architecture::of(std::make_shared<graph::Graph>(graph::read_graph(text)));
  }

  std::string spell(const Architecture& architecture) const override { return architecture.graph->file.string(); }
  Strings headers() const override {
    Strings names{"arch"};
    names.insert(names.end(), model_input_columns.begin(), model_input_columns.end());
    return names;
  }
  Cells cells(const Architecture& architecture) const override {
    const graph::Graph& network = *architecture.graph;
    return {spell(architecture),
            graph::format_input_shapes(network.given_shapes),
            graph::format_input_values(network.given_values),
            network.samples.path.string(),
            fmt::to_string(fmt::join(network.samples.mean, " ")),
            fmt::to_string(fmt::join(network.samples.deviation, " "))};
  }

  std::string format(const Choices& choices) const override {
    std::array<std::uint8_t, sizeof(std::uint64_t)> parts{};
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

}  // namespace archcast::space
