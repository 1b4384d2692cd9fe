#include "io/importers/net_config.hpp"

#include "core/error.hpp"
#include "space/ofa/ofa.hpp"
#include "space/registry.hpp"

namespace archcast::io {
namespace {

struct BlockList {
  Json dict{{"ks", Json::array()}, {"e", Json::array()}, {"d", Json::array()}};
  std::vector<int> stage_widths;
};

/// The first block is the same in every subnet. After it, a stage begins wherever the width changes.
BlockList list_blocks(const Json& blocks) {
  BlockList list;
  for (std::size_t at = 1; at < blocks.size(); ++at) {
    const Json& block = blocks.at(at);
    const Json& layer = block.at(block.contains("conv") ? "conv" : "mobile_inverted_conv");
    if (layer.value("name", "") == "ZeroLayer") continue;
    if (list.stage_widths.empty() || layer.at("in_channels") != layer.at("out_channels")) {
      list.stage_widths.push_back(layer.at("out_channels"));
      list.dict["d"].push_back(0);
    }
    list.dict["d"].back() = list.dict["d"].back().get<int>() + 1;
    list.dict["ks"].push_back(layer.at("kernel_size"));
    list.dict["e"].push_back(layer.at("expand_ratio"));
  }
  return list;
}

std::vector<int> stage_widths_of(const space::Space& space) {
  std::vector<int> widths(space.shape().stages);
  for (const graph::PlacedLayer& placed : space.build_graph({space.shape().full, space.usual_numbers()}).layers) {
    if (placed.stage >= 0) widths[placed.stage] = placed.layer.out_c;
  }
  return widths;
}

}  // namespace

NetConfig parse_net_config(const Json& config) {
  try {
    const BlockList list = list_blocks(config.at("blocks"));
    for (const space::SpaceSpec& spec : space::ofa_spaces()) {
      if (stage_widths_of(*space::make_space(spec)) == list.stage_widths) return {dump(list.dict, -1), spec};
    }
    fail("this is the config of a {} with stages {} wide, which is in none of OFA's MobileNetV3 spaces",
         excerpt(config.value("name", "network")), dump(list.stage_widths, -1));
  } catch (const Json::exception&) {
    fail("this looks like one of OFA's net.config files, but its blocks are not inverted residual ones");
  }
}

}  // namespace archcast::io
