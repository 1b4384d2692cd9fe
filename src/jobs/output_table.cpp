#include "jobs/output_table.hpp"

#include "core/error.hpp"
#include "io/csv.hpp"
#include "io/store.hpp"

namespace archcast {

OutputTable::OutputTable(Path path, Table Database::* table, Strings headers)
    : path_(std::move(path)),
      lock_(path_),
      is_store_(position({".h5", ".hdf5"}, extension(path_))),
      table_(database_.*table),
      headers_(std::move(headers)) {
  if (!std::filesystem::exists(path_)) return;
  if (is_store_) {
    database_ = read_store(path_);
    return;
  }
  table_ = read_csv(path_, {headers_.front()});
  for (const auto& header : headers_) {
    if (!table_.find(header))
      fail("{}: it holds other data, with no column \"{}\"; name another output", path_.string(), header);
  }
}

void OutputTable::save(const Table& more) {
  table_.append(more);
  is_store_ ? write_store(path_, database_) : write_csv(path_, table_);
}

}  // namespace archcast
