#include "space/columns/column_space.hpp"

namespace archcast::space {

std::vector<Trait> ColumnSpace::traits(const Architecture& architecture) const {
  std::vector<Trait> traits;
  for (std::size_t variable = 0; variable < columns().size(); ++variable) {
    const ColumnVariable& column = columns()[variable];
    const int choice = architecture.choices[variable];
    const bool is_set = choice != empty_node;
    Trait& value =
        traits.emplace_back(Trait{.name = column.name, .logarithmic = column.range && column.range->logarithmic});
    if (is_set && column.range) value.number = architecture.numbers[number_of_[variable]];
    if (is_set && !column.range) value.choices = {{choice, column.choices[choice].text()}};
    if (!column.optional) continue;

    Trait& presence = traits.emplace_back(Trait{column.name + " is set"});
    if (is_active(variable, architecture)) presence.choices = {{is_set ? 1 : 0, is_set ? "yes" : "no"}};
  }
  return traits;
}

Sketch ColumnSpace::sketch(const Architecture& architecture) const {
  Sketch sketch;
  const Strings cells = texts_of(this->cells(architecture));
  for (std::size_t variable = 0; variable < cells.size(); ++variable) {
    if (!cells[variable].empty()) sketch.notes.push_back(columns()[variable].name + " = " + cells[variable]);
  }
  return sketch;
}

}  // namespace archcast::space
