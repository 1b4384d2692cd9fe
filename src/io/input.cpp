#include "io/input.hpp"

#include "io/column_types.hpp"

namespace archcast::io {

Input::Input(data::Frame table) : path_(table.name()) {
  blank_missing_numbers(table);
  table_ = std::make_shared<data::Frame>(std::move(table));
}

}  // namespace archcast::io
