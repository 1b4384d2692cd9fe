#include "space/space.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "space/built_graphs.hpp"

namespace archcast::space {

void to_json(Json& json, const SpaceSpec& spec) {
  json = {{"name", spec.name}, {"positions", spec.positions}, {"choices", spec.choices}};
  if (!spec.settings.is_null()) json["settings"] = spec.settings;
  if (spec.settings.contains("variables")) json["typed"] = true;
}

void from_json(const Json& json, SpaceSpec& spec) {
  spec = {json.value("name", SpaceSpec().name), json.value("positions", 0), json.value("choices", Strings()),
          json.value("settings", Json())};
  if (spec.settings.contains("variables") && !json.contains("typed")) infer_choice_types(spec.settings["variables"]);
}

Strings variable_names(const SpaceSpec& spec) {
  Strings names;
  if (!spec.settings.contains("variables")) return names;
  for (const auto& [name, settings] : spec.settings["variables"].items()) names.push_back(name);
  return names;
}

Grids Space::grids() const {
  Grids grids;
  for (const NumberVariable& variable : numbers()) grids.push_back(variable.grid);
  return grids;
}

Numbers Space::usual_numbers() const {
  Numbers usual;
  for (const NumberVariable& variable : numbers()) usual.push_back(variable.usual);
  return usual;
}

std::optional<std::size_t> Space::resolution_index() const {
  const auto found = std::ranges::find(numbers(), resolution_variable, &NumberVariable::name);
  // A user's column may have that name too, and then says nothing about feature maps.
  if (found == numbers().end() || !has_layers()) return std::nullopt;
  return found - numbers().begin();
}

int Space::resolution(const Numbers& numbers) const {
  const auto index = resolution_index();
  return index ? static_cast<int>(numbers.at(*index)) : shape_.fixed_resolution;
}

std::vector<int> Space::resolutions() const {
  const auto index = resolution_index();
  if (!index) return {shape_.fixed_resolution};
  return {numbers()[*index].grid.begin(), numbers()[*index].grid.end()};
}

Architecture Space::at_resolution(Choices choices, int resolution) const {
  Architecture result{std::move(choices), usual_numbers()};
  if (const auto index = resolution_index()) result.numbers[*index] = resolution;
  return result;
}

Strings Space::headers() const {
  Strings headers{"arch"};
  for (const NumberVariable& variable : numbers()) headers.push_back(variable.name);
  return headers;
}

Cells Space::cells(const Architecture& architecture) const {
  Cells cells{spell(architecture)};
  for (std::size_t at = 0; at < numbers().size(); ++at)
    cells.push_back(numbers()[at].value_of(architecture.numbers[at]));
  return cells;
}

std::vector<Trait> Space::traits(const Architecture& architecture) const {
  std::vector<Trait> traits;
  for (int node = 0; node < nodes(); ++node) {
    const int choice = architecture.choices[node];
    traits.push_back({.name = fmt::format("position {}", node + 1), .choices = {{choice, shape_.operations[choice]}}});
  }
  return traits;
}

Sketch Space::sketch(const Architecture& architecture) const {
  constexpr int most_columns = 4;
  const int column_height = std::max(6, (nodes() + most_columns - 1) / most_columns);
  Sketch sketch;
  for (int node = 0; node < nodes(); ++node) {
    if (node % column_height == 0) sketch.stages.push_back({fmt::format("from {}", node + 1)});
    const int choice = architecture.choices[node];
    sketch.stages.back().blocks.push_back({shape_.operations[choice], choice});
  }
  return sketch;
}

bool Space::valid(const Choices& choices) const {
  return std::ranges::equal(choices, shape_.choices, [](auto choice, const Choices& allowed) {
    return std::ranges::count(allowed, choice) != 0;
  });
}

Architecture Space::sample(Rng& rng) const {
  check_variables("sample");
  // A space with no numbers skips one draw, so that a seed gives the samples that stored runs were trained on.
  if (numbers().empty()) rng.uniform();
  Architecture result{.numbers = draw_numbers(grids(), rng)};
  for (const Choices& allowed : shape_.choices) result.choices.push_back(rng.pick(allowed));
  return result;
}

std::optional<Architecture> Space::repair(Architecture point, Rng& /*rng*/) const {
  if (!valid(point.choices)) return std::nullopt;
  return point;
}

Architecture Space::from_choices(Choices choices, Numbers numbers, Rng& /*rng*/) const {
  return {std::move(choices), std::move(numbers)};
}

std::string Space::script_parser() const { fail("TorchScript cannot read the architectures of {}", name()); }

graph::Graph Space::build_graph(const Architecture& /*architecture*/) const {
  check_layers();
  throw std::logic_error("a space that has layers must build them");
}

std::vector<bool> Space::prepare_graphs(std::span<const Architecture> architectures, const Runner& runner) const {
  std::vector<bool> has_graph(architectures.size(), true);
  BuiltGraphs* built = built_graphs();
  if (built == nullptr) return has_graph;
  built->build(*this, architectures, runner);
  for (std::size_t at = 0; at < architectures.size(); ++at) has_graph[at] = !built->has_failed(architectures[at]);
  return has_graph;
}

graph::Graph Space::write_network(const Architecture& /*architecture*/, const Path& /*file*/,
                                  const Runner& /*runner*/) const {
  throw std::logic_error("only a space that writes networks can be asked to");
}

graph::GraphPtr Space::runnable_graph_of(const Architecture& architecture, const Runner& runner) const {
  // A subnet's graph holds the model that it is written from.
  if (!writes_networks() || shape_.networks == NetworkSource::trained) return graph_of(architecture);
  const auto folder = std::make_shared<const TemporaryFolder>();
  auto graph = std::make_shared<graph::Graph>(write_network(architecture, folder->path() / "network.onnx", runner));
  graph->folder = folder;
  return graph;
}

std::vector<WeightNames> Space::weight_names(const graph::Graph& /*graph*/) const {
  fail("the space {} has no supernet; those of OFA have", name());
}

void Space::check_variables(std::string_view purpose) const {
  if (!has_points())
    fail("the space {} is a list of files, and has no variables to {}; `predict` ranks a folder or table of files",
         name(), purpose);
}

void Space::check_layers() const {
  if (!has_points()) fail("the space {} has files in place of layers; name ONNX files, or a table of them", name());
  if (writes_networks()) fail("the networks of the space {} are ONNX models, and no lists of layers", name());
  if (!has_layers())
    fail("the space {} has no layers, so it cannot be timed and has no MACs or parameters{}", name(),
         columns().empty() ? "" : "; give it graphs with " + option_name("network"));
}

void Space::check_resolution(long resolution) const {
  if (const auto index = resolution_index()) return numbers()[*index].check(static_cast<double>(resolution));
  if (resolution != shape_.fixed_resolution)
    fail("resolution {} is not in {}, which has only {}", resolution, name(), shape_.fixed_resolution);
}

void Space::check_width(double width) const {
  if (shape_.width == 0 || std::abs(width - shape_.width) < 1e-6) return;
  fail(
      "the width is {}, and that of {} is {}; a run has one width, so split the table, and set the space ofa-mbv3 for "
      "1 or ofa-mbv3-w1.2 for 1.2",
      width, name(), shape_.width);
}

std::vector<float> Space::adjacency(const Architecture& architecture) const {
  std::vector<float> matrix(nodes() * nodes());
  for (const auto& [from, to] : arcs(architecture)) matrix[(from * nodes()) + to] = 1;
  return matrix;
}

void Space::encode(const Choices& choices, float* matrix) const {
  for (int node = 0; node < nodes(); ++node) {
    if (choices[node] != empty_node) matrix[(node * operations()) + choices[node]] = 1;
  }
}

Arcs chain_arcs(int nodes) {
  Arcs arcs;
  for (int node = 1; node < nodes; ++node) arcs.emplace_back(node - 1, node);
  return arcs;
}

Arcs forward_arcs(int nodes) {
  Arcs arcs;
  for (int from = 0; from < nodes; ++from) {
    for (int to = from + 1; to < nodes; ++to) arcs.emplace_back(from, to);
  }
  return arcs;
}

Choices op_range(int first, int end) {
  Choices choices(end - first);
  std::iota(choices.begin(), choices.end(), first);
  return choices;
}

}  // namespace archcast::space
