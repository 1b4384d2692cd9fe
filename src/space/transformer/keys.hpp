#pragma once

#include "space/space.hpp"
#include "space/transformer/network.hpp"

namespace archcast::space {

/// What a config says of the space `transformer`, checked and with its defaults.
///
/// The columns are `embed_dim`, `layers`, each layer's heads, each layer's ratio, any other key that lists several
/// values, and last the sizes of the input.
class TransformerKeys {
 public:
  /// Throws a UserError that names the key of a mistake.
  explicit TransformerKeys(const SpaceSpec& spec);

  TransformerDesign::Family family() const { return fixed_.family; }
  const SpaceSpec& spec() const { return spec_; }
  const std::vector<ColumnVariable>& columns() const { return columns_; }
  TransformerDesign design_of(const Architecture& point) const;

 private:
  void read_design(const Json& given);
  void add_sizes(const Json& given);

  SpaceSpec spec_;
  TransformerDesign fixed_;  ///< With all that no column decides.
  std::vector<ColumnVariable> columns_;
  std::size_t most_layers_ = 0;
};

}  // namespace archcast::space
