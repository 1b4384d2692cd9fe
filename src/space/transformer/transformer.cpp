#include "space/transformer/transformer.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "graph/onnx_files.hpp"
#include "space/columns/column_space.hpp"
#include "space/transformer/keys.hpp"
#include "space/transformer/network.hpp"

namespace archcast::space {
namespace {

class TransformerSpace final : public ColumnSpace {
 public:
  explicit TransformerSpace(const TransformerKeys& keys)
      : ColumnSpace(keys.columns(), keys.spec(), NetworkSource::written), keys_(keys) {}

  Architecture from_columns(const Cells& cells) const override {
    Architecture point = ColumnSpace::from_columns(cells);
    design_of(point).check();
    return point;
  }

  graph::Graph build_graph(const Architecture& architecture) const override {
    const TransformerDesign design = design_of(architecture);
    graph::OperatorWriter net(false);
    write_transformer(design, net);
    graph::Graph graph = std::move(net).graph();
    graph.kv_cache_bytes = design.kv_cache_bytes();
    return graph;
  }

  graph::GraphPtr graph_at_usual_sizes(const Architecture& architecture) const override {
    const Numbers usual = usual_numbers();
    return graph_of(architecture.numbers == usual ? architecture : Architecture{architecture.choices, usual});
  }

  graph::Graph write_network(const Architecture& architecture, const Path& file,
                             const Runner& /*runner*/) const override {
    graph::OperatorWriter net(true);
    write_transformer(design_of(architecture), net);
    write_file(file, graph::onnx_from_text(net.text()));
    return graph::read_graph(file);
  }

  std::optional<Architecture> next_token(const Architecture& architecture) const override {
    if (keys_.family() != TransformerDesign::Family::decoder) return std::nullopt;
    const Numbers& sizes = architecture.numbers;  // The batch, the tokens and the past tokens.
    return Architecture{architecture.choices, {sizes[0], 1, sizes[1] + sizes[2]}, nullptr, architecture.known};
  }

  /// The heads of all layers are one trait, and so are their ratios.
  std::vector<Trait> traits(const Architecture& architecture) const override {
    std::vector<Trait> traits;
    for (Trait& trait : ColumnSpace::traits(architecture)) {
      const std::size_t stem = trait.name.find_last_not_of("0123456789");
      if (stem + 1 < trait.name.size())
        trait = {.name = trait.name.substr(0, stem), .choices = trait.choices, .place = "layer"};
      if (traits.empty() || traits.back().name != trait.name) {
        traits.push_back(std::move(trait));
      } else {
        std::ranges::copy(trait.choices, std::back_inserter(traits.back().choices));
      }
    }
    return traits;
  }

  Sketch sketch(const Architecture& architecture) const override {
    constexpr std::size_t column_height = 6;
    const TransformerDesign design = design_of(architecture);
    Sketch sketch{.notes = {fmt::format("embed_dim = {}", design.embed_dim)}};
    for (std::size_t at = 0; at < design.layers.size(); ++at) {
      if (at % column_height == 0) sketch.stages.push_back({fmt::format("from layer {}", at)});
      const auto [heads, width] = design.layers[at];
      sketch.stages.back().blocks.push_back({fmt::format("{} h, {}", heads, width), architecture.choices[2 + at]});
    }
    return sketch;
  }

 private:
  TransformerDesign design_of(const Architecture& architecture) const { return keys_.design_of(architecture); }

  TransformerKeys keys_;
};

}  // namespace

SpacePtr make_transformer(const SpaceSpec& spec) { return std::make_shared<TransformerSpace>(TransformerKeys(spec)); }

}  // namespace archcast::space
