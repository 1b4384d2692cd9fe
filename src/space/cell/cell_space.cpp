#include "space/cell/cell_space.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "space/features.hpp"
#include "space/settings.hpp"

namespace archcast::space {
namespace {

PathFeatures features_of(const CellSpace::Definition& definition) {
  return {static_cast<int>(definition.operations.size()), definition.max_nodes, definition.weights};
}

/// A node is in use if an edge leads to it. It comes before the output if an edge leaves it, and if the next is in use.
Rules cell_rules(const CellSpace::Definition& definition) {
  const Choices in_use = op_range(0, cell_ends + static_cast<int>(definition.operations.size()));
  Choices before_output = in_use;
  std::erase(before_output, cell_output);
  const int nodes = definition.max_nodes;
  Rules rules{.most_in_use = definition.max_edges};
  std::vector<std::vector<int>> entering(nodes);
  std::vector<std::vector<int>> leaving(nodes);
  for (const auto& [from, to] : forward_arcs(nodes)) {
    const int variable = nodes + static_cast<int>(rules.counted.size());
    for (std::vector<int>* list : {&rules.counted, &leaving[from], &entering[to]}) list->push_back(variable);
  }
  for (int node = 0; node < nodes; ++node) {
    rules.needs.push_back({node, before_output, leaving[node]});
    if (node == 0) continue;
    rules.needs.push_back({node, in_use, entering[node]});
    rules.needs.push_back({node - 1, before_output, {node}});
  }
  return rules;
}

Space::Shape cell_shape(const CellSpace::Definition& definition) {
  Space::Shape shape{.operations = {"input", "output"},
                     .nodes = definition.max_nodes,
                     .choices = {{cell_input}},
                     .variable_arcs = Arcs(),
                     .rules = cell_rules(definition),
                     .graph_groups = features_of(definition).groups(),
                     .raw_features = false,
                     .fixed_resolution = definition.resolution,
                     .stages = definition.stages};
  std::ranges::copy(definition.operations, std::back_inserter(shape.operations));
  for (const std::string& operation : definition.operations) shape.graph_counts.push_back("the count of " + operation);
  shape.graph_counts.insert(shape.graph_counts.end(), {"the count of inner nodes", "the count of edges"});
  Choices later_node = op_range(cell_output, std::ssize(shape.operations));
  later_node.insert(later_node.begin(), empty_node);
  shape.choices.resize(shape.nodes, later_node);
  // An edge's variable lies between its two nodes.
  for (const auto& [from, to] : forward_arcs(shape.nodes)) {
    const int variable = static_cast<int>(shape.choices.size());
    shape.variable_arcs->insert(shape.variable_arcs->end(), {{from, variable}, {variable, to}});
    shape.choices.push_back({empty_node, CellSpace::edge_present});
  }
  return shape;
}

/// Random arcs that put each of the nodes on a path, and hardly any more.
std::set<std::pair<int, int>> spanning_arcs(int nodes, Rng& rng) {
  std::set<std::pair<int, int>> arcs;
  std::vector<bool> feeds_another(nodes);
  for (int node = 1; node < nodes; ++node) {
    const int source = node == nodes - 1 ? node - 1 : static_cast<int>(rng.below(node));
    arcs.emplace(source, node);
    feeds_another[source] = true;
  }
  for (int node = 1; node < nodes - 1; ++node) {
    if (!feeds_another[node]) arcs.emplace(node, node + 1 + rng.below(nodes - node - 1));
  }
  return arcs;
}

}  // namespace

CellSpace::CellSpace(const SpaceSpec& spec, const Definition& definition)
    : Space(spec, cell_shape(definition)),
      max_edges_(definition.max_edges),
      possible_edges_(forward_arcs(definition.max_nodes)),
      features_(features_of(definition)) {}

Cell CellSpace::cell_of(const Choices& choices) const {
  Cell cell{{choices.begin(), std::find(choices.begin(), choices.begin() + nodes(), empty_node)}};
  for (std::size_t edge = 0; edge < possible_edges_.size(); ++edge) {
    if (choices[nodes() + edge] == edge_present) cell.arcs.push_back(possible_edges_[edge]);
  }
  return cell;
}

Architecture CellSpace::architecture_of(const Cell& cell) const {
  const Cell standard = standard_numbering(cell);
  Choices choices = standard.operations;
  choices.resize(variables(), empty_node);
  for (const auto& arc : standard.arcs)
    choices[nodes() + (std::ranges::lower_bound(possible_edges_, arc) - possible_edges_.begin())] = edge_present;
  return {std::move(choices)};
}

std::int16_t CellSpace::operation_named(const std::string& name, std::size_t node) const {
  const Strings& known = shape().operations;
  const auto found = std::ranges::find(known, lower(name), lower);
  if (found == known.end())
    fail("the operation {} of node {} is not in {} ({})", excerpt(name), node, this->name(), listing(known));
  return static_cast<std::int16_t>(found - known.begin());
}

Architecture CellSpace::parse(std::string_view text) const {
  SpelledCell spelled = SpelledCell::parse(text);
  Cell cell{.arcs = std::move(spelled.arcs)};
  for (const std::string& name : spelled.operations) cell.operations.push_back(operation_named(name, cell.size()));
  for (const std::int16_t end : {cell_input, cell_output}) {
    if (const auto count = std::ranges::count(cell.operations, end); count != 1)
      fail(R"(a cell needs one node "{}", and this has {})", shape().operations[end], count);
  }
  cell = cell.renumbered(live_nodes(cell));
  if (cell.size() == 0) fail("no path leads from its input to its output");
  if (cell.size() > nodes()) fail("it has {} nodes, and {} takes {} at most", cell.size(), name(), nodes());
  if (cell.arcs.size() > max_edges_)
    fail("it has {} edges, and {} takes {} at most", cell.arcs.size(), name(), max_edges_);
  return architecture_of(cell);
}

std::string CellSpace::format(const Choices& choices) const {
  const Cell cell = cell_of(choices);
  Strings names;
  Strings edges;
  for (const std::int16_t operation : cell.operations) names.push_back(shape().operations[operation]);
  for (const auto& [from, to] : cell.arcs) edges.push_back(fmt::format("{}>{}", from, to));
  return join(names, " ") + '|' + join(edges, " ");
}

FeatureTables CellSpace::feature_tables() const { return {}; }

std::vector<float> CellSpace::graph_features(const Architecture& architecture) const {
  return features_.compute(cell_of(architecture.choices));
}

Arcs CellSpace::arcs(const Architecture& architecture) const { return cell_of(architecture.choices).arcs; }

bool CellSpace::valid(const Choices& choices) const {
  if (!Space::valid(choices)) return false;
  const Cell cell = cell_of(choices);
  const bool nodes_fit = cell.operations.back() == cell_output &&
                         std::ranges::count(cell.operations, cell_output) == 1 &&
                         std::count(choices.begin(), choices.begin() + nodes(), empty_node) == nodes() - cell.size();
  const bool edges_fit = cell.arcs.size() <= max_edges_ &&
                         std::ranges::all_of(cell.arcs, [&](const auto& arc) { return arc.second < cell.size(); });
  return nodes_fit && edges_fit && live_nodes(cell).size() == cell.size();
}

Architecture CellSpace::sample(Rng& rng) const {
  // Most of a space's cells have the most nodes, and nearly the most edges.
  constexpr double chance_of_fewer = 0.2;
  int size = std::min(nodes(), max_edges_ + 1);
  std::set<std::pair<int, int>> arcs;
  do {
    if (size > cell_ends && rng.uniform() < chance_of_fewer) --size;
    arcs = spanning_arcs(size, rng);
  } while (arcs.size() > max_edges_);

  const Arcs pairs = forward_arcs(size);
  for (std::size_t more = rng.below(1 + (2 * (max_edges_ - arcs.size()))); more > 0 && arcs.size() < max_edges_; --more)
    arcs.insert(rng.pick(pairs));
  Cell cell{{cell_input}, {arcs.begin(), arcs.end()}};
  while (cell.size() < size - 1) cell.operations.push_back(cell_ends + rng.below(operations() - cell_ends));
  cell.operations.push_back(cell_output);
  return architecture_of(cell);
}

std::optional<Architecture> CellSpace::repair(Architecture point, Rng& rng) const {
  // The last node in use becomes the output, and any other without an operation gets one.
  Choices& choices = point.choices;
  int last = nodes() - 1;
  while (last > 1 && choices[last] == empty_node) --last;
  for (int node = 1; node < last; ++node) {
    if (choices[node] < cell_ends) choices[node] = cell_ends + rng.below(operations() - cell_ends);
  }
  choices[last] = cell_output;
  Cell cell = cell_of(choices);
  std::erase_if(cell.arcs, [&](const auto& arc) { return arc.second > last; });
  while (cell.arcs.size() > max_edges_) cell.arcs.erase(cell.arcs.begin() + rng.below(cell.arcs.size()));
  cell = cell.renumbered(live_nodes(cell));
  if (cell.size() == 0) return std::nullopt;
  return architecture_of(cell);
}

Architecture CellSpace::from_choices(Choices choices, Numbers /*numbers*/, Rng& /*rng*/) const {
  return architecture_of(cell_of(choices));
}

SpacePtr make_cell_space(const SpaceSpec& spec) {
  check_keys(spec.settings, {"operations", "max_nodes", "max_edges"}, "a cell");
  if (!spec.settings.contains("operations") || !spec.settings.contains("max_nodes"))
    fail("a cell needs operations and max_nodes, as in {{kind: cell, operations: [a, b], max_nodes: 7, max_edges: 9}}");
  Strings operations = texts_in(spec.settings["operations"], "operations");
  std::erase_if(operations, [](const std::string& name) { return lower(name) == "input" || lower(name) == "output"; });
  if (operations.empty() || operations.size() > limits::cell_operations)
    fail("operations must list 1 to {} names besides input and output", limits::cell_operations);
  for (const std::string& name : operations) {
    if (words(name).size() != 1 || name.find('|') != std::string::npos ||
        std::ranges::count(operations, lower(name), lower) > 1)
      fail(R"(the operation {} is blank or repeated, or holds a space or "|")", excerpt(name));
  }
  const int max_nodes = integer_in(spec.settings["max_nodes"], "max_nodes", cell_ends + 1, limits::cell_nodes);
  const int all_edges = max_nodes * (max_nodes - 1) / 2;
  const int max_edges =
      std::min(all_edges, integer_in(spec.settings.value("max_edges", Json(all_edges)), "max_edges", 2, 1'000'000));
  const Json settings{{"operations", operations}, {"max_nodes", max_nodes}, {"max_edges", max_edges}};
  return std::make_shared<CellSpace>(SpaceSpec{.name = cell_space, .settings = settings},
                                     CellSpace::Definition{operations, max_nodes, max_edges});
}

}  // namespace archcast::space
