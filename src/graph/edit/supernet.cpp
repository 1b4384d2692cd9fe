#include "graph/edit/supernet.hpp"

#include "core/error.hpp"
#include "core/version.hpp"
#include "graph/edit/cutting.hpp"
#include "graph/edit/quantising.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::graph::edit {
namespace {

constexpr const char* structure_format = "archcast-subnets";
constexpr const char* structure_file = "structure.json";
constexpr const char* weights_file = "model.onnx";

/// Shrinks the image inside the graph, so that the input keeps its size.
void lower_resolution(Model& model, const Structure& structure, int resolution) {
  std::vector<float> scales(4, 1);
  // Resize rounds its sizes down, so a scale must not fall short by rounding.
  scales.at(structure.image_axis) = scales.at(structure.image_axis + 1) =
      (static_cast<float>(resolution) + 0.01F) / static_cast<float>(structure.resolutions.back());
  const std::string resized = model.new_name("image");
  model.redirect(structure.image, resized);
  model.add("Resize", {structure.image, "", model.add("scales", Constant::of({4}, scales))}, nobody,
            {{"mode", "linear"}});
  model.nodes.back().outputs = {resized};
}

}  // namespace

bool Supernet::is_in(const Path& folder) {
  std::error_code error;
  return std::filesystem::exists(folder / structure_file, error);
}

Supernet Supernet::load(const Path& folder) {
  Structure structure = load_structure(folder);
  return {load_model(folder / weights_file), std::move(structure)};
}

Structure Supernet::load_structure(const Path& folder) {
  const Path file = folder / structure_file;
  if (!is_in(folder))
    fail("{}: the supernet of these subnets is not there; it is the folder that `shrink` wrote into its run",
         folder.string());
  const Json content = parse_json(read_file(file));
  try {
    if (content.at("format") != structure_format) fail("{}: this is not the structure of a supernet", file.string());
    check_version(file.string(), "supernet of subnets", content.at("version").get<long>(), subnets_version);
    return content.at("structure");
  } catch (const Json::exception&) {
    fail("{}: the file is cut short or damaged", file.string());
  }
}

void Supernet::save(const Path& folder) const {
  save_model(model, folder / weights_file, WeightPlace::beside);
  write_file(folder / structure_file,
             dump({{"format", structure_format}, {"version", subnets_version}, {"structure", structure}}, -1) + '\n');
}

const Constant& Supernet::constant(const std::string& name) const {
  if (!model.constants.contains(name)) fail("the supernet lacks the tensor {}", excerpt(name));
  return model.constants.at(name);
}

Model Supernet::subnet(const Plan& plan) const {
  try {
    Draft draft(*this);
    cut_blocks(draft, plan);
    set_precisions(draft, plan);
    if (plan.resolution != Plan::whole(structure).resolution) lower_resolution(draft.model, structure, plan.resolution);
    draft.model.prune();
    return std::move(draft.model);
  } catch (const std::out_of_range&) {
    fail("the supernet's structure does not fit its model");
  }
}

Arrays Supernet::timed_call() const {
  Arrays call;
  for (const std::string& input : model.inputs) call[input] = constant(timed_input(input)).array();
  return call;
}

Graph Supernet::graph_of(const Plan& plan) const {
  const auto own = std::make_shared<const Model>(subnet(plan));
  Graph graph = describe_model(*own, {.sample = std::make_shared<Arrays>(timed_call())});
  graph.trained = own;
  return graph;
}

}  // namespace archcast::graph::edit
