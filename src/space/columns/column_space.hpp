#pragma once

#include "space/column_features.hpp"
#include "space/constraints.hpp"

namespace archcast::space {

inline constexpr const char* columns_space = "columns";

/// A user's space of named variables, each of which is a column of a table.
///
/// Each variable is a node, which is empty where the variable is blank. The choice of a range is the bin of its number,
/// which only the score model sees. A blank range has its usual number.
class ColumnSpace : public Space {
 public:
  /// The variables are added to the spec's settings, and its `require` is read. Throws a UserError if no point meets
  /// that.
  explicit ColumnSpace(const std::vector<ColumnVariable>& columns, SpaceSpec spec = {columns_space},
                       NetworkSource networks = NetworkSource::none);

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
  bool meets_constraints(const Architecture& point) const override { return broken_by(point).empty(); }
  Architecture sample(Rng& rng) const override;
  std::optional<Architecture> repair(Architecture point, Rng& rng) const override;
  Architecture from_choices(Choices choices, Numbers numbers, Rng& rng) const override;

 private:
  /// A variable's choice, with its number or what constraints take it for.
  struct Setting {
    std::int16_t choice = 0;
    double value = 0;
  };

  /// With exactly those variables blank that their conditions leave so.
  Architecture with_conditions_met(Architecture point, Rng& rng) const;
  /// As constraints take them.
  std::vector<double> values_of(const Architecture& point) const;
  std::vector<const Constraint*> broken_by(const Architecture& point) const;
  std::vector<Setting> alternatives(const Architecture& point, std::size_t variable, Rng& rng) const;
  /// Changes one variable of the constraint.
  void relieve(Architecture& point, const Constraint& broken, Rng& rng) const;
  void find_example();
  /// Whether the variable's conditions hold. Those that it depends on must have their values already.
  bool is_active(std::size_t variable, const Architecture& point) const;
  /// The values of a range's grid that lie in one bin.
  std::span<const double> values_in_bin(std::size_t variable, int bin) const;

  std::vector<std::size_t> order_;      ///< The positions of the variables, each after those that it depends on.
  std::vector<std::size_t> number_of_;  ///< For each variable that is a range, its position in numbers().
  ColumnFeatures features_;
  Constraints constraints_;
  bool is_often_met_ = true;  ///< At least one random point in about a hundred meets the constraints.
  Architecture example_;      ///< A point that does, if there are any constraints.
};

/// From the settings `variables` and `require`.
SpacePtr make_column_space(const SpaceSpec& spec);

/// The lines of the spec's `require`.
Strings required_by(const SpaceSpec& spec);

}  // namespace archcast::space
