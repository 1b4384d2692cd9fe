#include "data/frame.hpp"

#include <algorithm>
#include <cctype>
#include <memory>

#include "core/error.hpp"

namespace archcast::data {

std::string column_key(std::string_view header) {
  std::string key;
  for (const char letter : lower(replace_all(std::string(header), "\xC2\xA0", " "))) {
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
    : headers_(headers), columns_(headers.size()), sources_{{std::move(source), std::move(unit)}} {
  for (const auto& header : headers) keys_.push_back(column_key(header));
}

std::string Frame::name() const {
  if (sources_.empty()) return "the table";
  if (sources_.size() == 1) return sources_.front().name;
  return fmt::format("{} and {}", sources_.front().name, count_of(sources_.size() - 1, "other file"));
}

Frame::Column Frame::find(std::string_view header) const {
  const std::string key = column_key(header);
  if (std::ranges::count(keys_, key) > 1) fail("{}: two columns are named \"{}\"; rename one", name(), key);
  return position(keys_, key);
}

std::size_t Frame::require(std::string_view header) const {
  const Column column = find(header);
  if (column) return *column;
  Strings shown;
  for (const auto& known : headers_) shown.push_back(excerpt(known));
  fail("{}: there is no column \"{}\" among {}{}", name(), header, listing(shown, "and"),
       did_you_mean(header, headers_));
}

const std::string& Frame::text(std::size_t row, Column column) const {
  static const std::string blank;
  return column ? columns_[*column][row] : blank;
}

double Frame::number(std::size_t row, Column column) const {
  const std::string& cell = text(row, column);
  if (cell.empty()) return unmeasured;
  if (const auto value = parse_number(cell)) return *value;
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

void Frame::add_row(Strings cells, std::size_t line) {
  cells.resize(columns_.size());
  for (std::size_t column = 0; column < cells.size(); ++column) columns_[column].push_back(std::move(cells[column]));
  origins_.push_back({0, line == 0 ? rows() + 1 : line});
}

void Frame::set_column(const std::string& header, Strings cells) {
  cells.resize(rows());
  if (const Column column = find(header)) {
    columns_[*column] = std::move(cells);
    return;
  }
  headers_.push_back(header);
  keys_.push_back(column_key(header));
  columns_.push_back(std::move(cells));
}

void Frame::remove_column(std::size_t column) {
  headers_.erase(headers_.begin() + column);
  keys_.erase(keys_.begin() + column);
  columns_.erase(columns_.begin() + column);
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
    Strings& cells = columns_[*find(key)];
    cells.insert(cells.end(), other.columns_[from].begin(), other.columns_[from].end());
  }
  for (const Origin& origin : other.origins_) origins_.push_back({origin.source + sources_.size(), origin.line});
  sources_.insert(sources_.end(), other.sources_.begin(), other.sources_.end());
  for (Strings& cells : columns_) cells.resize(rows());
}

Frame Frame::select(const Indices& rows) const {
  Frame result(headers_);
  result.keys_ = keys_;
  result.sources_ = sources_;
  for (const std::size_t row : rows) {
    result.origins_.push_back(origins_[row]);
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      result.columns_[column].push_back(columns_[column][row]);
    }
  }
  return result;
}

}  // namespace archcast::data
