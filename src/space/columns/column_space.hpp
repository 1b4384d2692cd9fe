#pragma once

#include "space/column_features.hpp"

namespace archcast::space {

inline constexpr const char* columns_space = "columns";

/// A user's space of named variables, each of which is a column of a table.
///
/// Each variable is a node, which is empty where the variable is blank. The choice of a range is the bin of its number,
/// which only the score model sees. A blank range has its usual number.
class ColumnSpace : public Space {
 public:
  /// The variables are added to the spec's settings. With `trained`, a derived class builds its graphs.
  explicit ColumnSpace(const std::vector<ColumnVariable>& columns, SpaceSpec spec = {columns_space},
                       bool trained = false);

  Strings headers() const override { return variable_names(spec()); }
  Cells cells(const Architecture& architecture) const override;
  Architecture from_columns(const Cells& cells) const override;
  const ColumnFeatures* column_features() const override { return &features_; }

  /// A dict of the variables, such as {"depth": 3, "act": "relu"}.
  Architecture parse(std::string_view text) const override;
  std::string spell(const Architecture& architecture) const override;
  /// Choices alone do not name an architecture here, so this throws a UserError.
  std::string format(const Choices& choices) const override;

  std::vector<Trait> traits(const Architecture& architecture) const override;
  Sketch sketch(const Architecture& architecture) const override;
  FeatureTables feature_tables() const override;
  std::vector<float> graph_features(const Architecture& architecture) const override;
  bool valid(const Choices& choices) const override;
  Architecture sample(Rng& rng) const override;
  std::optional<Architecture> repair(Architecture point, Rng& rng) const override;
  Architecture from_choices(Choices choices, Numbers numbers, Rng& rng) const override;

 private:
  /// Whether the variable's conditions hold. Those that it depends on must have their values already.
  bool is_active(std::size_t variable, const Architecture& point) const;
  /// The values of a range's grid that lie in one bin.
  std::span<const double> values_in_bin(std::size_t variable, int bin) const;

  std::vector<std::size_t> order_;      ///< The positions of the variables, each after those that it depends on.
  std::vector<std::size_t> number_of_;  ///< For each variable that is a range, its position in numbers().
  ColumnFeatures features_;
};

/// From the setting `variables`.
SpacePtr make_column_space(const SpaceSpec& spec);

}  // namespace archcast::space
