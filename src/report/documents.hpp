#pragma once

#include "core/files.hpp"
#include "report/page.hpp"

namespace archcast::report {

/// Cells stay text, whatever marks they hold.
std::string render_markdown(const Grid& grid);

struct Sheet {
  std::string name;  ///< At most 31 letters.
  Grid grid;
  std::size_t text_columns = 0;  ///< So many first columns are text even where they look like numbers.
};

/// An xlsx file. Nothing in it is a formula.
void write_workbook(const Path& path, const std::vector<Sheet>& sheets);

}  // namespace archcast::report
