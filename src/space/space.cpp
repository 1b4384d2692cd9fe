#include "space/space.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "space/chain.hpp"
#include "space/nb201.hpp"
#include "space/ofa.hpp"

namespace archcast {

bool Space::valid(const Ops& ops) const {
  return std::ranges::equal(ops, shape_.choices,
                            [](auto op, const Ops& choices) { return std::ranges::count(choices, op) != 0; });
}

Architecture Space::sample(Rng& rng) const {
  Architecture result{.resolution = rng.pick(shape_.resolutions)};
  for (const Ops& choices : shape_.choices) result.ops.push_back(rng.pick(choices));
  return result;
}

LayerGraph Space::layer_graph(const Architecture& /*architecture*/) const {
  check_layers();
  throw std::logic_error("a space that has layers must build them");
}

std::vector<WeightNames> Space::weight_names(const LayerGraph& /*graph*/) const {
  fail("the space {} has no supernet; ofa-mbv3 and ofa-mbv3-w1.2 have", name());
}

void Space::check_layers() const {
  if (!has_layers()) fail("a {} has no layers, so it cannot be timed and has no MACs or parameters", name());
}

void Space::check_resolution(long resolution) const {
  constexpr int least = 8;
  constexpr int most = 4096;
  if (!has_resolution() && resolution != shape_.default_resolution) {
    fail("resolution {} is not in {}, which has only {}", resolution, name(), shape_.default_resolution);
  }
  if (resolution < least || resolution > most) fail("resolution {} is not from {} to {}", resolution, least, most);
}

std::vector<float> Space::adjacency() const {
  std::vector<float> matrix(nodes() * nodes());
  for (const auto& [from, to] : shape_.arcs) matrix[(from * nodes()) + to] = 1;
  return matrix;
}

std::vector<float> Space::reachability() const {
  const int count = nodes();
  std::vector<float> matrix = adjacency();
  for (int via = 0; via < count; ++via) {
    for (int at = 0; at < count * count; ++at) {
      matrix[at] = std::max(matrix[at], matrix[(at / count * count) + via] * matrix[(via * count) + (at % count)]);
    }
  }
  return matrix;
}

void Space::encode(const Ops& ops, float* matrix) const {
  for (int node = 0; node < nodes(); ++node) {
    if (ops[node] != empty_node) matrix[(node * operations()) + ops[node]] = 1;
  }
}

SpacePtr make_space(const SpaceSpec& spec) {
  const SpaceSpec canonical{lower(spec.name), spec.positions, spec.choices};
  if (canonical.name == "ofa-mbv3") return make_ofa(canonical, 1.0);
  if (canonical.name == "ofa-mbv3-w1.2") return make_ofa(canonical, 1.2);
  if (canonical.name == "nb201") return make_nb201(canonical);
  if (canonical.name == "chain") return make_chain(canonical);
  fail("unknown space {}; use ofa-mbv3, ofa-mbv3-w1.2, nb201 or {{kind: chain, positions: N, choices: [...]}}",
       excerpt(spec.name));
}

SpaceSpec guess_space(std::string_view text) {
  if (text.find('|') != std::string_view::npos && text.find('~') == std::string_view::npos) {
    fail("its architectures look like a chain; name the config that describes it with --space");
  }
  return text.find('~') == std::string_view::npos ? SpaceSpec{} : SpaceSpec{.name = "nb201"};
}

std::vector<std::pair<int, int>> chain_arcs(int nodes) {
  std::vector<std::pair<int, int>> arcs;
  for (int node = 1; node < nodes; ++node) arcs.emplace_back(node - 1, node);
  return arcs;
}

Ops op_range(int first, int end) {
  Ops ops(end - first);
  std::iota(ops.begin(), ops.end(), first);
  return ops;
}

}  // namespace archcast
