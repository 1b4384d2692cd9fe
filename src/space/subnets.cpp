#include "space/subnets.hpp"

#include <future>

#include "core/error.hpp"
#include "graph/edit/supernet.hpp"
#include "graph/onnx_files.hpp"
#include "space/columns/column_space.hpp"
#include "space/settings.hpp"

namespace archcast::space {
namespace {

using graph::edit::Plan;
using graph::edit::Structure;

std::string name_of(graph::edit::Precision precision) {
  return std::string(graph::edit::precision_names.at(static_cast<std::size_t>(precision)));
}

/// As a config would list them.
Json variables_of(const Structure& structure) {
  Json variables = Json::object();
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    const graph::edit::Block& block = structure.blocks[at];
    if (block.sizes.size() > 1) variables[size_column(structure, at)] = block.sizes;
    if (block.precisions.size() < 2) continue;
    Json& precision = variables[precision_column(at)];
    for (const graph::edit::Precision one : block.precisions) precision["choices"].push_back(name_of(one));
    if (block.sizes.at(0) == 0)
      precision["when"][size_column(structure, at)] = std::vector(block.sizes.begin() + 1, block.sizes.end());
  }
  if (!structure.resolutions.empty()) variables[resolution_variable] = structure.resolutions;
  return variables;
}

class SubnetSpace final : public ColumnSpace {
 public:
  SubnetSpace(const Path& folder, const Json& variables)
      : ColumnSpace(read_variables(variables),
                    {.name = subnets_space, .settings = {{supernet_setting, folder.string()}}}, NetworkSource::trained),
        supernet_(std::async(std::launch::deferred, graph::edit::Supernet::load, folder)) {}

  graph::Graph build_graph(const Architecture& architecture) const override {
    const graph::edit::Supernet& supernet = supernet_.get();
    return supernet.graph_of(plan_of(*this, supernet.structure, architecture));
  }

  graph::Graph write_network(const Architecture& architecture, const Path& file,
                             const Runner& /*runner*/) const override {
    const graph::Graph graph = build_graph(architecture);
    graph::save_model(*graph.trained, file, graph::WeightPlace::inside);
    return graph.in_file(file);
  }

 private:
  std::shared_future<graph::edit::Supernet> supernet_;
};

}  // namespace

std::optional<SpaceSpec> subnets_of_run(const Path& run) {
  if (!graph::edit::Supernet::is_in(run / supernet_setting)) return std::nullopt;
  return make_subnets({.name = subnets_space, .settings = {{supernet_setting, (run / supernet_setting).string()}}})
      ->spec();
}

SpaceSpec with_supernet_in(SpaceSpec spec, const Path& folder) {
  const Path own = folder / supernet_setting;
  if (spec.name == subnets_space && graph::edit::Supernet::is_in(own)) spec.settings[supernet_setting] = own.string();
  return spec;
}

std::string size_column(const Structure& structure, std::size_t block) {
  return fmt::format("{}_{}", structure.blocks[block].size_noun(), block + 1);
}

std::string precision_column(std::size_t block) { return fmt::format("precision_{}", block + 1); }

Plan plan_of(const Space& space, const Structure& structure, const Architecture& architecture) {
  const Strings headers = space.headers();
  const Cells cells = space.cells(architecture);
  const auto cell = [&](const std::string& header) {
    return position(headers, header) ? cells[position(headers, header).value()] : Value();
  };
  const auto chosen = [&](const std::string& header, const std::vector<int>& choices) {
    const auto choice = static_cast<int>(cell(header).number().value_or(choices.back()));
    if (std::ranges::count(choices, choice) == 0) fail("the supernet has no {} of {}", header, choice);
    return choice;
  };
  Plan plan = Plan::whole(structure);
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    plan.sizes[at] = chosen(size_column(structure, at), structure.blocks[at].sizes);
    for (const graph::edit::Precision precision : structure.blocks[at].precisions) {
      if (cell(precision_column(at)).text() == name_of(precision)) plan.precisions[at] = precision;
    }
  }
  if (!structure.resolutions.empty()) plan.resolution = chosen(resolution_variable, structure.resolutions);
  return plan;
}

Architecture architecture_of(const Space& space, const Structure& structure, const Plan& plan) {
  std::map<std::string, Value> values{{resolution_variable, plan.resolution}};
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    values[size_column(structure, at)] = plan.sizes[at];
    values[precision_column(at)] = name_of(plan.precisions[at]);
  }
  Cells cells;
  for (const std::string& header : space.headers()) cells.push_back(values.at(header));
  return space.from_columns(cells);
}

SpacePtr make_subnets(const SpaceSpec& spec) {
  check_keys(spec.settings, {supernet_setting, "variables"}, "the space subnets");
  if (!spec.settings.contains(supernet_setting))
    fail("the space subnets needs `supernet`, the folder of that name in a run of `shrink`");
  const Path folder = std::filesystem::weakly_canonical(
      std::filesystem::absolute(texts_in(spec.settings[supernet_setting], supernet_setting).front()));
  const Json variables = spec.settings.contains("variables")
                             ? spec.settings["variables"]
                             : variables_of(graph::edit::Supernet::load_structure(folder));
  if (variables.empty()) fail("the model has nothing of the kinds that were asked for to vary");
  return std::make_shared<SubnetSpace>(folder, variables);
}

}  // namespace archcast::space
