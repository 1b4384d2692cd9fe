#include "graph/edit/structure.hpp"

#include <algorithm>
#include <cmath>

namespace archcast::graph::edit {

int Group::units_at(double share) const {
  // 16 floats fill a vector of AVX-512, and ONNX Runtime pads a convolution's channels to that.
  const int channels = units * channels_per_unit;
  const int channel_step = channels >= 512 ? 32 : (channels >= 64 ? 16 : (channels >= 16 ? 4 : 1));
  const int step = heads_per_unit > 0 ? 1 : std::max(1, channel_step / channels_per_unit);
  return share >= 1 ? units : std::min(units, step * std::max(1, static_cast<int>(std::lround(share * units / step))));
}

Shape Group::kept_positions(const Cut& cut, int kept_units) const {
  std::vector<bool> stays(units);
  for (int rank = 0; rank < kept_units; ++rank) stays.at(order.at(rank)) = true;
  Shape positions;
  for (int at = 0; at < cut.units.size(); ++at) {
    if (cut.units[at] == nobody || stays.at(cut.units[at])) positions.push_back(at);
  }
  return positions;
}

std::string Block::size_noun() const {
  if (groups.empty()) return "keep";
  return groups.front().heads_per_unit > 0 ? "heads" : "width";
}

Plan Plan::whole(const Structure& structure) {
  Plan plan{.precisions = std::vector(structure.blocks.size(), Precision::float32),
            .resolution = structure.resolutions.empty() ? 0 : structure.resolutions.back()};
  for (const Block& block : structure.blocks) plan.sizes.push_back(block.full_size());
  return plan;
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cut, kind, node, position, axis, units, extent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Group, units, heads_per_unit, channels_per_unit, main_layer, cuts, order)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Block, name, nodes, groups, join, join_position, join_axis, sizes, unexplained,
                                   precisions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Obstacle, part, reason)

void to_json(Json& json, const Structure& structure) {
  json = {{"blocks", structure.blocks},
          {"image", structure.image},
          {"image_axis", structure.image_axis},
          {"resolutions", structure.resolutions},
          {"obstacles", structure.obstacles}};
}

void from_json(const Json& json, Structure& structure) {
  structure = {json.at("blocks"), json.at("image"), json.at("image_axis"), json.at("resolutions"),
               json.at("obstacles")};
}

}  // namespace archcast::graph::edit
