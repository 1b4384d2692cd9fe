#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <map>
#include <unordered_map>
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "core/value.hpp"
#include "graph/graph.hpp"

namespace archcast::data {

/// A header without its letter case, spacing and punctuation: "Latency (ms)" is "latency_ms".
std::string column_key(std::string_view header);

/// Typed cells under named columns. Each row remembers where it came from, so that errors can say so.
class Frame {
 public:
  using Column = std::optional<std::size_t>;

  Frame() = default;
  /// `unit` is what the source's rows are counted in.
  explicit Frame(const Strings& headers, std::string source = "", std::string unit = "line");

  std::size_t rows() const { return origins_.size(); }
  bool empty() const { return origins_.empty(); }
  const Strings& headers() const { return headers_; }
  const Strings& keys() const { return keys_; }
  /// The files that it was read from.
  std::string name() const;

  /// The column whose key is that of `header`. Throws a UserError if there are two.
  Column find(std::string_view header) const;
  std::size_t require(std::string_view header) const;
  /// Makes a column answer to `key`. Its header stays.
  void alias(std::size_t column, const std::string& key);
  /// The same, but it answers to its former key too.
  void add_key(std::size_t column, const std::string& key);

  const Cells& cells(std::size_t column) const { return columns_[column]; }
  Strings texts(std::size_t column) const { return texts_of(columns_[column]); }
  /// Blank if there is no such column.
  const Value& cell(std::size_t row, Column column) const;
  std::string text(std::size_t row, Column column) const { return cell(row, column).text(); }
  /// `unmeasured` if blank. Throws a UserError for anything but a finite number.
  double number(std::size_t row, Column column) const;

  const std::string& source(std::size_t row) const { return sources_[origins_[row].source].name; }
  std::size_t line(std::size_t row) const { return origins_[row].line; }
  /// Such as `phones.csv, line 41, column "arch"`.
  std::string place(std::size_t row, Column column = std::nullopt) const;

  /// Gives place() of a row, even after the table is gone.
  std::function<std::string(std::size_t)> places() const;

  /// `line` 0 numbers the rows from 1. Missing cells are blank.
  void add_row(Cells cells, std::size_t line = 0);
  template <typename Item>
  void add_row(const std::vector<Item>& items, std::size_t line = 0) {
    add_row(Cells(items.begin(), items.end()), line);
  }
  /// Adds a column, even if another has its key.
  void add_column(const std::string& header, Cells cells);
  /// Adds the column, or replaces the one with that key.
  void set_column(const std::string& header, Cells cells);
  template <typename Item>
  void set_column(const std::string& header, const std::vector<Item>& items) {
    set_column(header, Cells(items.begin(), items.end()));
  }
  /// Gives every row this value.
  void fill_column(const std::string& header, const Value& value) { set_column(header, Cells(rows(), value)); }
  void set(std::size_t row, std::size_t column, Value value) { columns_[column][row] = std::move(value); }
  void remove_column(std::size_t column);
  void keep_columns(const std::function<bool(std::size_t column)>& is_kept);
  /// Adds the rows of `other`, matching columns by key.
  void append(const Frame& other);
  Frame select(const Indices& rows) const;
  /// Replaces each header with its key.
  void use_keys_as_headers() { headers_ = keys_; }
  /// A list with an object for each row.
  Json records() const;

  /// For a table that was made in memory: what messages call it, and where the paths in its cells start from.
  void set_source(const std::string& name) { sources_ = {{name, "row"}}; }

  /// Graphs that are in memory already, by the path or the cell `arch` that names them, and by inputs_key(). Any other
  /// is read from its file.
  std::map<std::pair<std::string, std::string>, graph::GraphPtr> graphs;

 private:
  struct Source {
    std::string name;
    std::string unit;
  };
  struct Origin {
    std::size_t source;
    std::size_t line;
  };

  Strings headers_;
  Strings keys_;
  std::unordered_multimap<std::string, std::size_t> positions_;  ///< Of the columns, by each key that they answer to.
  std::vector<Cells> columns_;
  std::vector<Source> sources_;
  std::vector<Origin> origins_;
};

}  // namespace archcast::data
