#include "data/frame.hpp"

#include <algorithm>
#include <cctype>
#include <memory>

#include "core/error.hpp"

namespace archcast::data {

std::string column_key(std::string_view header) {
  std::string key;
  std::string plain = lower(header);
  for (const char* mark : {"\u00A0", "（", "）"}) plain = replace_all(std::move(plain), mark, " ");
  for (const char letter : plain) {
    if ((letter & 0x80) != 0 || std::isalnum(letter) != 0) {
      key += letter;
    } else if (!key.empty() && key.back() != '_') {
      key += '_';
    }
  }
  if (key.ends_with('_')) key.pop_back();
  return key;
}

Frame::Frame(const Strings& headers, std::string source, std::string unit)
    : sources_{{std::move(source), std::move(unit)}} {
  for (const auto& header : headers) add_column(header, {});
}

std::string Frame::name() const {
  if (sources_.empty()) return "the table";
  if (sources_.size() == 1) return sources_.front().name;
  return fmt::format("{} and {}", sources_.front().name, count_of(sources_.size() - 1, "other file"));
}

Frame::Column Frame::find(std::string_view header) const {
  const std::string key = column_key(header);
  if (positions_.count(key) > 1) fail("{}: two columns are named \"{}\"; rename one", name(), key);
  const auto found = positions_.find(key);
  return found == positions_.end() ? Column() : found->second;
}

void Frame::alias(std::size_t column, const std::string& key) {
  for (auto [entry, end] = positions_.equal_range(keys_[column]); entry != end; ++entry) {
    if (entry->second != column) continue;
    positions_.erase(entry);
    break;
  }
  add_key(column, key);
}

void Frame::add_key(std::size_t column, const std::string& key) {
  keys_[column] = key;
  const auto [first, end] = positions_.equal_range(key);
  if (std::none_of(first, end, [&](const auto& entry) { return entry.second == column; }))
    positions_.emplace(key, column);
}

std::size_t Frame::require(std::string_view header) const {
  const Column column = find(header);
  if (column) return *column;
  Strings shown;
  for (const auto& known : headers_) shown.push_back(excerpt(known));
  fail("{}: there is no column \"{}\" among {}{}", name(), header, listing(shown, "and"),
       did_you_mean(header, headers_));
}

const Value& Frame::cell(std::size_t row, Column column) const {
  static const Value blank;
  return column ? columns_[*column][row] : blank;
}

double Frame::number(std::size_t row, Column column) const {
  if (cell(row, column).blank()) return unmeasured;
  if (const auto value = cell(row, column).number()) return *value;
  const std::string cell = text(row, column);
  if (cell.find(',') != std::string::npos && parse_number(replace_all(replace_all(cell, ",", ""), ".", ""))) {
    fail("{}: the comma in {} could mark decimals or thousands; write decimals with a point and no other mark",
         place(row, column), excerpt(cell));
  }
  fail("{}: {} is not a finite number; leave the cell blank if it was not measured", place(row, column), excerpt(cell));
}

std::string Frame::place(std::size_t row, Column column) const {
  const Source& from = sources_[origins_[row].source];
  const std::string where = fmt::format("{}, {} {}", from.name, from.unit, origins_[row].line);
  return column ? fmt::format("{}, column \"{}\"", where, headers_[*column]) : where;
}

std::function<std::string(std::size_t)> Frame::places() const {
  const auto without_cells = std::make_shared<Frame>();
  without_cells->sources_ = sources_;
  without_cells->origins_ = origins_;
  return [without_cells](std::size_t row) { return without_cells->place(row); };
}

void Frame::add_row(Cells cells, std::size_t line) {
  cells.resize(columns_.size());
  for (std::size_t column = 0; column < cells.size(); ++column) columns_[column].push_back(std::move(cells[column]));
  origins_.push_back({0, line == 0 ? rows() + 1 : line});
}

void Frame::add_column(const std::string& header, Cells cells) {
  cells.resize(rows());
  positions_.emplace(keys_.emplace_back(column_key(header)), columns_.size());
  headers_.push_back(header);
  columns_.push_back(std::move(cells));
}

void Frame::set_column(const std::string& header, Cells cells) {
  const Column column = find(header);
  if (!column) return add_column(header, std::move(cells));
  cells.resize(rows());
  columns_[*column] = std::move(cells);
}

void Frame::remove_column(std::size_t column) {
  keep_columns([&](std::size_t other) { return other != column; });
}

void Frame::keep_columns(const std::function<bool(std::size_t)>& is_kept) {
  std::vector<Column> moved_to;
  std::size_t count = 0;
  for (std::size_t column = 0; column < columns_.size(); ++column)
    moved_to.push_back(is_kept(column) ? Column(count++) : std::nullopt);
  const auto compact = [&](auto& items) {
    for (std::size_t column = 0; column < items.size(); ++column) {
      if (const Column to = moved_to[column]) std::swap(items[*to], items[column]);
    }
    items.resize(count);
  };
  compact(headers_);
  compact(keys_);
  compact(columns_);
  std::erase_if(positions_, [&](const auto& entry) { return !moved_to[entry.second]; });
  for (auto& [key, column] : positions_) column = moved_to[column].value();
}

void Frame::append(const Frame& other) {
  if (headers_.empty()) {
    *this = other;
    return;
  }
  for (std::size_t from = 0; from < other.keys_.size(); ++from) {
    const std::string& key = other.keys_[from];
    if (other.find(key) && !find(key)) {
      set_column(key, {});
      headers_.back() = other.headers_[from];
    }
    Cells& cells = columns_[*find(key)];
    cells.insert(cells.end(), other.columns_[from].begin(), other.columns_[from].end());
  }
  for (const Origin& origin : other.origins_) origins_.push_back({origin.source + sources_.size(), origin.line});
  sources_.insert(sources_.end(), other.sources_.begin(), other.sources_.end());
  for (Cells& cells : columns_) cells.resize(rows());
  graphs.insert(other.graphs.begin(), other.graphs.end());
}

Frame Frame::select(const Indices& rows) const {
  Frame result(headers_);
  result.keys_ = keys_;
  result.positions_ = positions_;
  result.graphs = graphs;
  result.sources_ = sources_;
  for (const std::size_t row : rows) {
    result.origins_.push_back(origins_[row]);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      result.columns_[column].push_back(columns_[column][row]);
    }
  }
  return result;
}

Json Frame::records() const {
  Json list = Json::array();
  for (std::size_t row = 0; row < rows(); ++row) {
    Json& record = list.emplace_back(Json::object());
    for (std::size_t column = 0; column < columns_.size(); ++column)
      record[headers_[column]] = columns_[column][row].json();
  }
  return list;
}

}  // namespace archcast::data
