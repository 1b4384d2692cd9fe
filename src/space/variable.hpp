#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include <array>
#include <map>
#include <memory>
#include "core/random.hpp"
#include "core/value.hpp"
#include "graph/graph.hpp"

namespace archcast::space {

/// The values of a point's categorical variables. The first are the operations of its nodes, as columns of the node
/// matrix. Any others belong to the space, such as which edges a cell has.
using Choices = std::vector<std::int16_t>;
/// The choice of a node that has no operation. Its row of the node matrix is all zeros.
inline constexpr std::int16_t empty_node = -1;

/// The values of a point's numeric variables, in the order of Space::numbers().
using Numbers = std::vector<double>;
/// The value of a number that a row does not state. Unlike NaN, it can be compared and sorted.
inline constexpr double unstated = -std::numeric_limits<double>::infinity();

/// What a table's further columns say of an architecture, such as its zero-cost scores, by column.
using KnownFeatures = std::map<std::string, double>;

/// A point of a search space, a graph, or both. Equal architectures have equal choices and numbers.
struct Architecture {
  Choices choices;
  Numbers numbers;
  /// Null for a point whose graph has not been built or read. Space::graph_of() gives it in either case.
  graph::GraphPtr graph;
  /// Null unless a model needs them. They describe the architecture, and are no part of its identity.
  std::shared_ptr<const KnownFeatures> known;

  /// A graph that is no point of any variables. The bytes of its fingerprint stand in for its choices.
  static Architecture of(graph::GraphPtr graph);

  auto operator<=>(const Architecture& other) const {
    return std::tie(choices, numbers) <=> std::tie(other.choices, other.numbers);
  }
  bool operator==(const Architecture& other) const { return choices == other.choices && numbers == other.numbers; }
};

/// An integer or real variable of a space. A table states it in the column of its name.
struct NumberVariable {
  std::string name;
  bool integer = false;
  bool logarithmic = false;  ///< Its ratios matter, and not its differences.
  double least = 0;          ///< Values from here up to `most` are accepted.
  double most = 0;
  std::vector<double> grid;  ///< The values that are sampled, in rising order.
  double usual = 0;          ///< The value of rows that state none.
  /// It is a range in which any value is as good as those of the grid, so nearly every row has a value of its own.
  /// Otherwise it has a few usual sizes, as a resolution has.
  bool continuous = false;

  /// Throws a UserError unless the variable can take the value.
  void check(double value) const;
  /// The number with this variable's type. It is blank if it is `unstated`.
  Value value_of(double number) const {
    const Value::Type type = integer ? Value::Type::integer : Value::Type::real;
    return number == unstated ? Value::blank_of(type) : Value(number, type);
  }
};

/// For each numeric variable, the values that may be used, in rising order.
using Grids = std::vector<std::vector<double>>;

/// The position of the value in `grid` that is nearest to `value`.
std::size_t nearest_in(const std::vector<double>& grid, double value);

/// One value from each grid.
Numbers draw_numbers(const Grids& grids, Rng& rng);

/// The column that fixes the dynamic sizes of a row's model, as graph::parse_input_shapes() reads it.
inline constexpr const char* input_shape_column = "input_shape";
/// Those that give it values: numbers, samples, and how images are normalised.
inline constexpr const char* input_values_column = "input_values";
inline constexpr const char* input_data_column = "input_data";
inline constexpr const char* input_mean_column = "input_mean";
inline constexpr const char* input_std_column = "input_std";
inline constexpr std::array model_input_columns{input_shape_column, input_values_column, input_data_column,
                                                input_mean_column, input_std_column};

/// The name of the variable that gives the side of the input image, in the spaces where that varies.
inline constexpr const char* resolution_variable = "resolution";

/// Whether the key of a dict or a column, in lower case with "_" between its words, stands for the image's side.
bool names_resolution(std::string_view key);
/// The same for a width multiplier.
bool names_width(std::string_view key);

}  // namespace archcast::space
