#include "io/input.hpp"

#include "core/error.hpp"

namespace archcast::io {

Input::Input(std::string name, const Strings& headers, const std::vector<Strings>& columns) : path_(name) {
  if (headers.size() != columns.size()) fail("{}: it needs one name for each column", name);
  auto table = std::make_shared<data::Frame>(headers, std::move(name), "row");
  const std::size_t rows = columns.empty() ? 0 : columns.front().size();
  for (std::size_t row = 0; row < rows; ++row) {
    Strings cells;
    cells.reserve(columns.size());
    for (const Strings& column : columns) cells.emplace_back(trim(column.at(row)));
    table->add_row(std::move(cells));
  }
  table_ = std::move(table);
}

}  // namespace archcast::io
