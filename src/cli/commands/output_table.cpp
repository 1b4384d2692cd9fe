#include "cli/commands/output_table.hpp"

#include "core/error.hpp"
#include "io/csv.hpp"
#include "io/store.hpp"

namespace archcast::cli {

OutputTable::OutputTable(Path path, data::Frame data::Database::* table, Strings headers)
    : path_(std::move(path)),
      lock_(path_),
      is_store_(position({".h5", ".hdf5"}, extension(path_))),
      table_(database_.*table),
      headers_(std::move(headers)) {
  if (!std::filesystem::exists(path_)) return;
  if (is_store_) {
    database_ = io::read_store(path_);
    return;
  }
  table_ = io::read_csv(path_, {headers_.front()});
  for (const auto& header : headers_) {
    if (!table_.find(header))
      fail("{}: it holds other data, with no column \"{}\"; name another output", path_.string(), header);
  }
}

Path OutputTable::operators_path() const {
  return is_store_ ? path_ : Path(path_).replace_extension(".operators" + path_.extension().string());
}

void OutputTable::save(const data::Frame& more, const data::Frame& operators) {
  if (!operators.empty()) {
    // They are saved first. If the process is then killed, they are timed again and count as repeats.
    if (!is_store_ && database_.operators.empty() && std::filesystem::exists(operators_path()))
      database_.operators = io::read_csv(operators_path(), {"operator"});
    database_.operators.append(operators);
    if (!is_store_) io::write_csv(operators_path(), database_.operators);
  }
  table_.append(more);
  is_store_ ? io::write_store(path_, database_) : io::write_csv(path_, table_);
}

}  // namespace archcast::cli
