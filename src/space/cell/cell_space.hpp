#pragma once

#include "space/path_features.hpp"

namespace archcast::space {

inline constexpr const char* cell_space = "cell";
inline constexpr const char* nb101_space = "nb101";

/// Cells in which both the operations and the edges are chosen.
///
/// An architecture's choices are the operation of each node, with the unused nodes last and empty, and then one
/// variable for each of forward_arcs(), which is empty unless the cell has that edge.
class CellSpace : public Space {
 public:
  struct Definition {
    Strings operations;  ///< Without the input and the output.
    int max_nodes = 0;   ///< With them.
    int max_edges = 0;
    std::vector<float> weights;  ///< As PathFeatures takes them.
    int stages = 0;              ///< As in Shape.
    int resolution = 224;
  };
  /// The choice of an edge that the cell has.
  static constexpr std::int16_t edge_present = 0;

  CellSpace(const SpaceSpec& spec, const Definition& definition);

  const PathFeatures* path_features() const override { return &features_; }

  Architecture parse(std::string_view text) const override;
  std::string format(const Choices& choices) const override;
  std::vector<Trait> traits(const Architecture& architecture) const override;
  Sketch sketch(const Architecture& architecture) const override;
  FeatureTables feature_tables() const override;
  std::vector<float> graph_features(const Architecture& architecture) const override;
  Arcs arcs(const Architecture& architecture) const override;
  /// Any numbering counts, as long as the input is first, the output is last, and every node lies on a path.
  bool valid(const Choices& choices) const override;
  Architecture sample(Rng& rng) const override;
  std::optional<Architecture> repair(Architecture point, Rng& rng) const override;
  Architecture from_choices(Choices choices, Numbers numbers, Rng& rng) const override;

 protected:
  /// The cell of valid choices.
  Cell cell_of(const Choices& choices) const;
  /// The numbering that stands for all of a cell's.
  virtual Cell standard_numbering(const Cell& cell) const { return canonical(cell); }

 private:
  /// Every node of the cell must lie on a path, and every arc must lead to a later node.
  Architecture architecture_of(const Cell& cell) const;
  std::int16_t operation_named(const std::string& name, std::size_t node) const;

  int max_edges_;
  Arcs possible_edges_;
  PathFeatures features_;
};

/// A user's space, from the settings `operations`, `max_nodes` and `max_edges`.
SpacePtr make_cell_space(const SpaceSpec& spec);
/// NAS-Bench-101 (Ying et al., 2019), whose cells have a network around them.
SpacePtr make_nb101(const SpaceSpec& spec);

}  // namespace archcast::space
