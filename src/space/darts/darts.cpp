// A step's two sources are one choice, among the pairs of earlier states. So any choices make a valid genotype, and a
// score model has no rule to learn.
#include "space/darts/darts.hpp"

#include <algorithm>

#include "space/darts/genotype.hpp"
#include "space/features.hpp"

namespace archcast::space::darts {
namespace {

constexpr int cell_count = cell_names.size();
constexpr int cell_nodes = 3 * steps;

/// The pairs are listed by their later state, so those of a step come before any that only a later step has.
constexpr int choice_of_sources(int first, int second) { return operations + (second * (second - 1) / 2) + first; }

std::pair<int, int> sources_of(int choice) {
  int second = 1;
  while (choice_of_sources(0, second + 1) <= choice) ++second;
  return {choice - choice_of_sources(0, second), second};
}

Space::Shape darts_shape() {
  Space::Shape shape{.operations = {operation_names.begin(), operation_names.end()},
                     .nodes = cell_count * cell_nodes,
                     .shared_arcs = Arcs(),
                     .fixed_resolution = image_side,
                     .stages = stages,
                     .learns_from_graphs = true};
  for (int choice = operations; choice < choice_of_sources(0, steps + 1); ++choice)
    shape.operations.push_back(fmt::format("from_{}_{}", sources_of(choice).first, sources_of(choice).second));
  for (int cell = 0; cell < cell_count; ++cell) {
    for (int step = 0; step < steps; ++step) {
      const int node = node_of_sources(cell, step);
      shape.choices.insert(shape.choices.end(), {op_range(operations, choice_of_sources(0, step + 2)),
                                                 op_range(0, operations), op_range(0, operations)});
      shape.full.insert(shape.full.end(), {operations, sep_conv_3, sep_conv_3});
      // In a reduction, an edge's source decides its stride.
      const std::vector<int> deciding(cell, node);
      shape.cost_inputs.insert(shape.cost_inputs.end(), {{}, deciding, deciding});
      for (const int edge : {node + 1, node + 2}) {
        shape.shared_arcs->emplace_back(node, edge);
        for (int later = step + 1; later < steps; ++later)
          shape.shared_arcs->emplace_back(edge, node_of_sources(cell, later));
      }
    }
  }
  return shape;
}

Genotype genotype_of(const Choices& choices) {
  Genotype genotype;
  for (int cell = 0; cell < cell_count; ++cell) {
    for (int step = 0; step < steps; ++step) {
      const int node = node_of_sources(cell, step);
      const auto [first, second] = sources_of(choices[node]);
      genotype.cells[cell][step] = {Edge{first, choices[node + 1]}, Edge{second, choices[node + 2]}};
    }
  }
  return genotype;
}

class Darts final : public Space {
 public:
  explicit Darts(const SpaceSpec& spec) : Space(spec, darts_shape()) {}

  Architecture parse(std::string_view text) const override {
    Architecture result;
    for (const auto& cell : Genotype::parse(text).cells) {
      for (const auto& [first, second] : cell) {
        for (const int choice : {choice_of_sources(first.source, second.source), first.operation, second.operation})
          result.choices.push_back(static_cast<std::int16_t>(choice));
      }
    }
    return result;
  }

  std::string format(const Choices& choices) const override { return genotype_of(choices).format(); }

  std::string script_parser() const override {
    return R"script(
    edges = [part.split("'") for part in text.split("('")[1:]]
    if len(edges) != 16:
        raise AssertionError("expected a genotype of 16 edges, but got: " + text)
    ops: List[int] = []
    for step in range(8):
        first, second = edges[2 * step], edges[2 * step + 1]
        if first[1].strip(", ")[0] > second[1].strip(", ")[0]:
            first, second = second, first
        sources = "from_" + first[1].strip(", ")[0] + "_" + second[1].strip(", ")[0]
        for name in [sources, first[0], second[0]]:
            if name not in self.operations or int(sources[-1]) > step % 4 + 1:
                raise AssertionError(name + " is not valid in: " + text)
            ops.append(self.operations.index(name))
    return ops
)script";
  }

  graph::Graph build_graph(const Architecture& architecture) const override {
    return build_network(genotype_of(architecture.choices));
  }

  std::vector<Trait> traits(const Architecture& architecture) const override {
    std::vector<Trait> traits;
    for (int cell = 0; cell < cell_count; ++cell) {
      Trait edges{.name = fmt::format("{} operations", cell_names[cell]), .place = "edge"};
      for (int step = 0; step < steps; ++step) {
        const int node = node_of_sources(cell, step);
        const auto [first, second] = sources_of(architecture.choices[node]);
        traits.push_back({.name = fmt::format("sources of {} state {}", cell_names[cell], step + 2),
                          .choices = {{architecture.choices[node], fmt::format("{} and {}", first, second)}}});
        for (const int operation : {architecture.choices[node + 1], architecture.choices[node + 2]})
          edges.choices.push_back({operation, operation_names[operation]});
      }
      traits.push_back(std::move(edges));
    }
    return traits;
  }

  Sketch sketch(const Architecture& architecture) const override {
    const Genotype genotype = genotype_of(architecture.choices);
    Sketch sketch;
    for (int cell = 0; cell < cell_count; ++cell) {
      Sketch::Stage& stage = sketch.stages.emplace_back(Sketch::Stage{cell_names[cell]});
      for (int step = 0; step < steps; ++step) {
        for (const auto& [source, operation] : genotype.cells[cell][step])
          stage.blocks.push_back({fmt::format("{}→{} {}", source, step + 2, operation_names[operation]), operation});
      }
    }
    return sketch;
  }

  /// The costs; and for each cell, how many edges have each operation, and how many read each state.
  FeatureTables feature_tables() const override {
    constexpr int states = steps + 1;
    const auto has_operation = [](int node, int choice, int column) {
      return choice < darts::operations && column == (node / cell_nodes * darts::operations) + choice;
    };
    const auto reads_state = [](int node, int choice, int column) {
      if (choice < darts::operations || column / states != node / cell_nodes) return false;
      return sources_of(choice).first == column % states || sources_of(choice).second == column % states;
    };
    return {{cost_sums(*this, false), tally(*this, "counts", cell_count * darts::operations, has_operation),
             tally(*this, "sources", cell_count * states, reads_state)}};
  }
};

}  // namespace
}  // namespace archcast::space::darts

namespace archcast::space {

SpacePtr make_darts(const SpaceSpec& spec) { return std::make_shared<darts::Darts>(spec); }

}  // namespace archcast::space
