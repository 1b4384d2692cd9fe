#include "io/csv.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/statistics.hpp"
#include "io/column_types.hpp"
#include "io/number_marks.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view formula_starts = "=+-@\t";

bool looks_like_formula(std::string_view cell) {
  const auto start = cell.find_first_not_of('\'');
  return start != std::string_view::npos && formula_starts.find(cell[start]) != std::string_view::npos &&
         !parse_number(cell);
}

/// Splits text into records by RFC 4180, allowing spaces around a quoted cell.
class Records {
 public:
  Records(std::string_view text, char delimiter) : text_(text), ends_{delimiter, '\n'} {}

  /// Skips records with no text, and keeps one cell past the limit. False at the end.
  bool next(Strings& cells) {
    while (at_ < text_.size()) {
      line_ = next_line_;
      cells.clear();
      for (bool more = true; more; ++at_) {
        if (std::string next = cell(); cells.size() <= limits::row_cells) cells.push_back(std::move(next));
        more = at_ < text_.size() && text_[at_] != '\n';
      }
      ++next_line_;
      if (!std::ranges::all_of(cells, &std::string::empty)) return true;
    }
    return false;
  }

  std::size_t line() const { return line_; }
  char delimiter() const { return ends_.front(); }
  bool unclosed_quote() const { return unclosed_; }
  bool ended_within_line() const { return at_ >= text_.size() && !text_.ends_with('\n'); }

 private:
  std::string cell() {
    std::string value;
    at_ = std::min(text_.find_first_not_of(' ', at_), text_.size());
    bool more = at_ < text_.size() && text_[at_] == '"';
    while (more) {
      const auto close = text_.find('"', at_ + 1);
      unclosed_ = close == std::string_view::npos;
      more = !unclosed_ && text_.substr(close + 1).starts_with('"');
      const auto part = text_.substr(at_ + 1, close - at_ - (more ? 0 : 1));
      next_line_ += std::ranges::count(part, '\n');
      value += part;
      at_ = unclosed_ ? text_.size() : close + 1;
    }
    const std::size_t start = at_;
    while (at_ < text_.size() && text_[at_] != ends_[0] && text_[at_] != ends_[1]) ++at_;
    value += text_.substr(start, at_ - start);
    const std::string_view plain = trim(value);
    return std::string(plain.starts_with('\'') && looks_like_formula(plain) ? plain.substr(1) : plain);
  }

  std::string_view text_;
  std::array<char, 2> ends_;
  std::size_t at_ = 0;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
  bool unclosed_ = false;
};

struct Header {
  Records rest;
  Strings cells;
  bool anchored = false;
};

/// Of the first rows under each delimiter, the widest that has an anchor, or else the first of the widest.
Header find_header(std::string_view text, const Strings& anchors) {
  constexpr int searched_rows = 50;
  Header best{Records(text, ',')};
  for (const char delimiter : {',', ';', '\t'}) {
    Records records(text, delimiter);
    Strings cells;
    for (int row = 0; row < searched_rows && records.next(cells); ++row) {
      const auto is_anchor = [&](const auto& cell) { return position(anchors, data::column_key(cell)).has_value(); };
      const auto is_number = [](const auto& cell) { return parse_number(cell).has_value(); };
      const bool anchored =
          anchors.empty() ? std::ranges::none_of(cells, is_number) : std::ranges::any_of(cells, is_anchor);
      const auto named = [](const Strings& names) { return names.size() - std::ranges::count(names, ""); };
      if ((anchored || row == 0) && std::pair(anchored, named(cells)) > std::pair(best.anchored, named(best.cells))) {
        best = {records, cells, anchored};
      }
    }
  }
  return best;
}

/// Whether the first row only repeats the units in the headers of numbers, or has a sign such as "%" or "-" for one.
bool starts_with_units(const data::Frame& table) {
  if (table.rows() < 2) return false;
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    if (table.cell(0, column).blank()) continue;
    const std::string unit = data::column_key(table.text(0, column));
    const bool is_unit =
        !table.cell(0, column).number() && (unit.empty() || table.keys()[column].ends_with('_' + unit));
    if (!is_unit || !(table.cell(1, column).blank() || number_or_percentage(table.cell(1, column)))) return false;
  }
  return true;
}

bool ends_with_totals(const data::Frame& table) {
  const auto is_total = [](const Value& cell) {
    return position({"total", "totals", "grand_total"}, data::column_key(cell.text())).has_value();
  };
  return table.rows() > 1 && !table.keys().empty() && is_total(table.cells(0).back()) &&
         std::ranges::count_if(table.cells(0), is_total) == 1;
}

void append_cell(std::string& text, const Value& value) {
  const std::string cell = value.spelling();
  if (value.is_number() && value.number()) {
    text += cell;
    return;
  }
  const std::string guarded = looks_like_formula(cell) ? '\'' + cell : cell;
  const auto special = [](char letter) {
    return letter == ',' || letter == '"' || letter == ';' || (letter >= 0 && letter < ' ');
  };
  if (std::ranges::count_if(guarded, special) == 0) {
    text += guarded;
  } else {
    text.append(1, '"').append(replace_all(guarded, "\"", "\"\"")).append(1, '"');
  }
}

}  // namespace

data::Frame parse_csv(std::string_view text, const std::string& source, const Strings& anchors) {
  auto [records, headers, anchored] = find_header(text, anchors);
  if (headers.empty()) fail("{}: the file is empty", source);
  Strings named = headers;
  while (named.size() > 1 && named.back().empty()) named.pop_back();
  if (named.size() > limits::columns) fail("{}: it has over {} columns", source, limits::columns);
  data::Frame table(named, source);
  for (Strings cells; records.next(cells);) {
    const auto wrong = [&](const std::string& what) { fail("{}, line {}: {}", source, records.line(), what); };
    if (records.unclosed_quote()) wrong("a quote is never closed; the file may be cut short");
    if (cells.size() > limits::row_cells) wrong(fmt::format("it has over {} cells", limits::row_cells));
    if (table.rows() * named.size() > (2 * text.size()) + limits::mebibyte)
      wrong("most rows are far shorter than the header");
    // A table that was pasted from a chat or a page still has its Markdown fence.
    if (cells == headers || (cells.size() == 1 && (cells[0].starts_with('#') || cells[0].starts_with("```")))) continue;
    if (!anchored) break;  // the caller will name the column that is missing
    if (cells.size() < headers.size() && records.ended_within_line()) {
      wrong(fmt::format("the file ends after {} of {} cells; it may be cut short", cells.size(), headers.size()));
    }
    while (cells.size() > headers.size() && cells.back().empty()) cells.pop_back();
    if (cells.size() > headers.size()) {
      wrong(fmt::format("{} cells stand under {} headers; put quotes around a cell that holds \"{}\"", cells.size(),
                        headers.size(), records.delimiter()));
    }
    table.add_row(Cells(std::move_iterator(cells.begin()), std::move_iterator(cells.end())), records.line());
  }
  table.keep_columns([&](std::size_t column) {
    return !table.keys()[column].empty() && !table.keys()[column].starts_with("unnamed_");
  });
  unify_number_marks(table, records.delimiter() == ';');
  if (const bool units = starts_with_units(table), totals = ends_with_totals(table); units || totals) {
    const Indices rows = first_indices(table.rows());
    table = table.select({rows.begin() + (units ? 1 : 0), rows.end() - (totals ? 1 : 0)});
  }
  // Text copied from a web page has no-break spaces, which would make two names of one.
  for (std::size_t column = 0; column < table.keys().size() && text.find(no_break_space) != std::string_view::npos;
       ++column) {
    for (std::size_t row = 0; row < table.rows(); ++row)
      table.set(row, column, replace_all(table.text(row, column), no_break_space, " "));
  }
  infer_column_types(table);
  return table;
}

data::Frame read_csv(const Path& path, const Strings& anchors) {
  return parse_csv(read_source_text(path), path.string(), anchors);
}

std::string format_csv(const data::Frame& table, char delimiter) {
  std::string text;
  const std::size_t width = table.headers().size();
  for (std::size_t row = 0; row <= table.rows(); ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      append_cell(text, row == 0 ? Value(table.headers()[column]) : table.cell(row - 1, column));
      text += column + 1 == width ? '\n' : delimiter;
    }
  }
  return text;
}

void write_csv(const Path& path, const data::Frame& table) {
  write_file(path, format_csv(table, extension(path) == ".tsv" ? '\t' : ','));
}

}  // namespace archcast::io
