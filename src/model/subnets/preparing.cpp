#include "model/subnets/preparing.hpp"

#include <bit>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "model/subnets/ranges.hpp"
#include "model/subnets/refitting.hpp"
#include "model/subnets/statistics.hpp"

namespace archcast::model {
namespace {

namespace edit = graph::edit;

/// Means and ranges settle long before covariances do.
constexpr std::size_t calls_for_statistics = 128;
constexpr std::size_t calls_for_ranges = 64;

/// The same samples twice, in one batch.
graph::Arrays doubled(graph::Arrays call) {
  for (auto& [name, array] : call) {
    if (array.shape.empty()) continue;
    array.shape.front() *= 2;
    array.bytes += array.bytes;
  }
  return call;
}

/// Tries subnets in the runtime. The structure was traced at one size of the inputs, and this shows that it holds at
/// another.
class SubnetTester {
 public:
  SubnetTester(const edit::Supernet& supernet, const engine::OnnxEnvironment& environment, const graph::Arrays& call)
      : supernet_(supernet), environment_(environment) {
    const engine::OnnxSession original = open(edit::Plan::whole(supernet.structure));
    for (const graph::Arrays& inputs : {call, doubled(call), supernet.timed_call()}) {
      try {
        expected_.emplace_back(inputs, shapes_of(original.results(inputs)));
      } catch (const UserError&) {
        continue;  // Its batch is fixed.
      }
    }
  }

  /// Blank if it runs, and gives outputs of the original's shapes.
  std::string fault_of(const edit::Plan& plan) const {
    try {
      const engine::OnnxSession subnet = open(plan);
      for (const auto& [inputs, shapes] : expected_) {
        if (shapes_of(subnet.results(inputs)) != shapes) return "its outputs would have other shapes";
      }
      return {};
    } catch (const UserError&) {
      return "the graph has sizes built in that would not fit";
    }
  }

 private:
  using Shapes = std::map<std::string, graph::Shape>;

  static Shapes shapes_of(const graph::Arrays& arrays) {
    Shapes shapes;
    for (const auto& [name, array] : arrays) shapes[name] = array.shape;
    return shapes;
  }

  engine::OnnxSession open(const edit::Plan& plan) const {
    return {environment_, engine::OnnxModel::written(supernet_.subnet(plan))};
  }

  const edit::Supernet& supernet_;
  const engine::OnnxEnvironment& environment_;
  std::vector<std::pair<graph::Arrays, Shapes>> expected_;
};

void keep_sound_widths(edit::Structure& structure, const SubnetTester& tester) {
  const auto narrowest = [](const edit::Block& block) { return *std::ranges::upper_bound(block.sizes, 0); };
  edit::Plan all = edit::Plan::whole(structure);
  std::ranges::transform(structure.blocks, all.sizes.begin(), narrowest);
  if (all == edit::Plan::whole(structure) || tester.fault_of(all).empty()) return;
  for (std::size_t at = 0; at < structure.blocks.size(); ++at) {
    edit::Block& block = structure.blocks[at];
    edit::Plan one = edit::Plan::whole(structure);
    one.sizes[at] = narrowest(block);
    const std::string fault = block.groups.empty() ? "" : tester.fault_of(one);
    if (fault.empty()) continue;
    structure.obstacles.push_back({fmt::format("the {} of {}", block.size_noun(), excerpt(block.name)), fault});
    block.groups.clear();
    block.sizes = block.join == edit::nobody ? std::vector{1} : std::vector{0, 1};
    block.unexplained = block.join == edit::nobody ? std::vector{0.0} : std::vector{1.0, 0.0};
  }
}

/// From half the height of an input that is a batch of images, in steps that keep its feature maps even.
void find_resolutions(edit::Structure& structure, const edit::Model& model, const graph::Arrays& call,
                      const SubnetTester& tester) {
  constexpr std::int64_t most_colours = 4;
  constexpr std::int64_t least_side = 16;
  const auto image = std::ranges::find_if(model.inputs, [&](const std::string& name) {
    const graph::Shape& shape = call.at(name).shape;
    return call.at(name).type == graph::DataType::float32 && shape.size() == 4 && shape[2] >= least_side &&
           std::min(shape[1], shape[3]) <= most_colours && std::max(shape[1], shape[3]) >= least_side;
  });
  if (image == model.inputs.end() || std::ranges::count(model.nodes, "Conv", &edit::Node::type) == 0) return;
  structure.image = *image;
  structure.image_axis = call.at(*image).shape[1] <= most_colours ? 2 : 1;
  const auto side = static_cast<int>(call.at(*image).shape[structure.image_axis]);
  const auto step = static_cast<int>(std::bit_floor(static_cast<unsigned>(side) / 8));
  structure.resolutions = {side};
  std::string fault;
  edit::Plan plan = edit::Plan::whole(structure);
  for (plan.resolution = (side - 1) / step * step; 2 * plan.resolution >= side; plan.resolution -= step) {
    fault = tester.fault_of(plan);
    if (fault.empty()) structure.resolutions.insert(structure.resolutions.begin(), plan.resolution);
  }
  if (structure.resolutions.size() > 1) return;
  structure.resolutions.clear();
  structure.obstacles.push_back({"the resolution", fault});
}

}  // namespace

void check_shrinkable(const edit::Model& model) {
  const edit::Wiring wiring(model);
  for (const edit::Node& node : model.nodes) {
    if (node.type.starts_with("QLinear") || node.type.find("uantize") != std::string::npos ||
        node.is_any_of({"MatMulInteger", "ConvInteger", "MatMulNBits", "MatMulIntegerToFloat", "QGemm", "QAttention"}))
      fail("it is quantised already, since it has the node {} ({}); shrink the float model that it was made from",
           excerpt(node.name), node.type);
  }
  const auto is_layer = [&](const edit::Node& node) {
    return node.type != "Gather" && edit::Linear::of(model, wiring, node);
  };
  if (std::ranges::none_of(model.nodes, is_layer))
    fail(
        "it has no MatMul, Gemm or Conv with float32 weights outside a loop or an If, so nothing in it can be varied; "
        "export it in float32, as one graph");
  if (model.nodes.size() > limits::shrunken_nodes)
    fail("it has over {} nodes, which is the limit for shrinking", limits::shrunken_nodes);
}

void prepare_supernet(edit::Model model, const edit::Variations& wanted, const Calls& calls,
                      const graph::Arrays& timed_call, const engine::OnnxEnvironment& environment, const Path& folder,
                      const Runner& runner) {
  const graph::Arrays call = calls.at(0);
  edit::Supernet supernet{std::move(model)};
  const graph::Arrays seen =
      engine::OnnxSession(environment, engine::OnnxModel::written(edit::Observed::observing(supernet.model)))
          .results(call);
  supernet.structure = edit::find_blocks(edit::Observed(supernet.model, seen, call), wanted);
  for (const auto& [name, array] : timed_call)
    supernet.model.constants[edit::Supernet::timed_input(name)] = edit::Constant::of(array);

  add_statistics(supernet, environment, {std::min(calls.count, calls_for_statistics), calls.at}, runner);
  if (wanted.precision) add_ranges(supernet, environment, {std::min(calls.count, calls_for_ranges), calls.at}, runner);
  write_folder_atomically(folder, [&](const Path& unfinished) {
    const Path scratch = unfinished / "refits";
    refit_groups(supernet, environment, calls, scratch, runner);
    const SubnetTester tester(supernet, environment, call);
    keep_sound_widths(supernet.structure, tester);
    if (wanted.resolution) find_resolutions(supernet.structure, supernet.model, call, tester);
    supernet.save(unfinished);
    std::filesystem::remove(scratch);
  });
}

}  // namespace archcast::model
