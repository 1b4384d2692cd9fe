#include "space/registry.hpp"

#include <set>
#include "core/error.hpp"
#include "graph/onnx_files.hpp"
#include "space/cell/cell_space.hpp"
#include "space/chain/chain.hpp"
#include "space/columns/column_space.hpp"
#include "space/darts/darts.hpp"
#include "space/darts/genotype.hpp"
#include "space/nb201/nb201.hpp"
#include "space/ofa/ofa.hpp"
#include "space/onnx/onnx.hpp"
#include "space/settings.hpp"
#include "space/subnets.hpp"
#include "space/transformer/transformer.hpp"

namespace archcast::space {

namespace {

/// ProxylessNAS has one slot more than MobileNetV3, and ResNet-50 has a list of widths and no kernels.
std::optional<std::string> other_ofa_backbone(std::string_view text) {
  if (!text.starts_with('{')) {
    if (text.starts_with('d') && text.find("_w") != std::string_view::npos) return resnet50_space;
    if (split(text, '_').size() == ofa::slots + 1) return proxyless_space;
    return std::nullopt;
  }
  const Json dict = parse_literal(lower(text));
  if (dict.contains("w") && !dict.contains("ks")) return resnet50_space;
  if (dict.value("d", Json()).size() == ofa::stages + 1 || dict.value("ks", Json()).size() == ofa::slots + 1)
    return proxyless_space;
  return std::nullopt;
}

SpaceSpec cells_holding(const Strings& archs, const std::function<std::string(std::size_t)>& place) {
  std::set<std::string> operations;
  std::size_t nodes = cell_ends + 1;
  std::size_t edges = 2;
  for (std::size_t row = 0; row < archs.size(); ++row) {
    const auto cell = with_place([&] { return place(row); }, [&] { return SpelledCell::parse(archs[row]); });
    for (const std::string& name : cell.operations) {
      if (lower(name) != "input" && lower(name) != "output") operations.insert(name);
    }
    nodes = std::max(nodes, cell.operations.size());
    edges = std::max(edges, cell.arcs.size());
  }
  const SpacePtr nb101 = make_nb101({nb101_space});
  const auto is_of_nb101 = [&](const std::string& name) {
    return position(nb101->shape().operations, lower(name)).has_value();
  };
  if (std::ranges::all_of(operations, is_of_nb101) && nodes <= nb101->nodes() &&
      edges <= nb101->shape().rules.most_in_use)
    return {nb101_space};
  return {.name = cell_space, .settings = {{"operations", operations}, {"max_nodes", nodes}, {"max_edges", edges}}};
}

}  // namespace

SpacePtr make_space(const SpaceSpec& spec) {
  const SpaceSpec canonical{lower(spec.name), spec.positions, spec.choices, spec.settings};
  if (canonical.name != "chain" && (spec.positions != 0 || !spec.choices.empty()))
    fail("only a chain has positions and choices");
  if (canonical.name == "ofa-mbv3") return make_ofa(canonical, 1.0);
  if (canonical.name == "ofa-mbv3-w1.2") return make_ofa(canonical, 1.2);
  if (canonical.name == proxyless_space) return make_ofa_proxyless(canonical);
  if (canonical.name == resnet50_space) return make_ofa_resnet50(canonical);
  if (canonical.name == cell_space) return make_cell_space(canonical);
  if (canonical.name == columns_space) return make_column_space(canonical);
  if (canonical.name == subnets_space) return make_subnets(canonical);
  if (canonical.name == transformer_space) return make_transformer(canonical);
  if (position({nb101_space, "nb201", darts_space, onnx_space, "chain"}, canonical.name))
    check_keys(spec.settings, {}, canonical.name);
  if (canonical.name == nb101_space) return make_nb101(canonical);
  if (canonical.name == "nb201") return make_nb201(canonical);
  if (canonical.name == darts_space) return make_darts(canonical);
  if (canonical.name == onnx_space) return make_onnx();
  if (canonical.name == "chain") return make_chain(canonical);
  fail(
      "unknown space {}; use ofa-mbv3, ofa-mbv3-w1.2, {}, {}, nb101, nb201, darts or onnx, or a map whose kind is "
      "columns, "
      "transformer, cell, chain or subnets",
      excerpt(spec.name), proxyless_space, resnet50_space);
}

std::vector<SpaceSpec> ofa_spaces() { return {{"ofa-mbv3"}, {"ofa-mbv3-w1.2"}}; }

std::vector<SpaceSpec> other_widths(const SpaceSpec& spec) {
  std::vector<SpaceSpec> widths = ofa_spaces();
  return std::erase(widths, spec) > 0 ? widths : std::vector<SpaceSpec>();
}

std::optional<SpaceSpec> space_holding(const Strings& archs, const std::function<std::string(std::size_t)>& place) {
  const std::string& first = archs.front();
  if (graph::names_onnx_file(first) || darts::Genotype::recognises(first)) return std::nullopt;
  if (SpelledCell::recognises(first)) return cells_holding(archs, place);
  if (first.find('|') == std::string::npos || first.find('~') != std::string::npos) return std::nullopt;
  std::set<std::string> choices;
  for (const std::string& arch : archs) {
    for (const auto choice : split(arch, '|')) choices.emplace(trim(choice));
  }
  return SpaceSpec{"chain", static_cast<int>(split(first, '|').size()), {choices.begin(), choices.end()}};
}

SpaceSpec guess_space(std::string_view text) {
  if (graph::names_onnx_file(text)) return {onnx_space};
  if (darts::Genotype::recognises(text)) return {darts_space};
  if (SpelledCell::recognises(text)) {
    const Strings known = make_nb101({nb101_space})->shape().operations;
    if (std::ranges::all_of(SpelledCell::parse(text).operations,
                            [&](const auto& name) { return position(known, lower(name)).has_value(); }))
      return {nb101_space};
    fail("its architectures look like cells; name the config that describes them with {}", option_name("space"));
  }
  if (const auto other = other_ofa_backbone(text)) return {*other};
  const bool has_edges = text.find('~') != std::string_view::npos;
  if (!has_edges && text.find('|') != std::string_view::npos)
    fail("its architectures look like a chain; name the config that describes it with {}", option_name("space"));
  return has_edges ? SpaceSpec{.name = "nb201"} : SpaceSpec{};
}

}  // namespace archcast::space
