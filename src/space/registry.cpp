#include "space/registry.hpp"

#include "core/error.hpp"
#include "graph/onnx_files.hpp"
#include "space/chain.hpp"
#include "space/nb201.hpp"
#include "space/ofa/ofa.hpp"
#include "space/onnx.hpp"

namespace archcast::space {

SpacePtr make_space(const SpaceSpec& spec) {
  const SpaceSpec canonical{lower(spec.name), spec.positions, spec.choices};
  if (canonical.name == "ofa-mbv3") return make_ofa(canonical, 1.0);
  if (canonical.name == "ofa-mbv3-w1.2") return make_ofa(canonical, 1.2);
  if (canonical.name == "nb201") return make_nb201(canonical);
  if (canonical.name == onnx_space) return make_onnx();
  if (canonical.name == "chain") return make_chain(canonical);
  fail("unknown space {}; use ofa-mbv3, ofa-mbv3-w1.2, nb201, onnx or {{kind: chain, positions: N, choices: [...]}}",
       excerpt(spec.name));
}

std::vector<SpaceSpec> ofa_spaces() { return {{"ofa-mbv3"}, {"ofa-mbv3-w1.2"}}; }

std::vector<SpaceSpec> other_widths(const SpaceSpec& spec) {
  std::vector<SpaceSpec> widths = ofa_spaces();
  return std::erase(widths, spec) > 0 ? widths : std::vector<SpaceSpec>();
}

SpaceSpec guess_space(std::string_view text) {
  if (graph::names_onnx_file(text)) return {onnx_space};
  const bool has_edges = text.find('~') != std::string_view::npos;
  if (!has_edges && text.find('|') != std::string_view::npos)
    fail("its architectures look like a chain; name the config that describes it with {}", option_name("space"));
  return has_edges ? SpaceSpec{.name = "nb201"} : SpaceSpec{};
}

}  // namespace archcast::space
