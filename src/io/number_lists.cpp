#include "io/number_lists.hpp"

#include "core/error.hpp"

namespace archcast::io {
namespace {

struct Numbers {
  Strings values;
  Indices lines;
};

Numbers read_numbers(const Path& path) {
  Numbers numbers;
  const std::string text = read_text(path);
  std::size_t line = 0;
  for (const auto content : split(text, '\n')) {
    ++line;
    for (std::string& word : words(content)) {
      if (!parse_number(word)) fail("{}, line {}: {} is not a finite number", path.string(), line, excerpt(word));
      numbers.values.push_back(std::move(word));
      numbers.lines.push_back(line);
    }
  }
  return numbers;
}

}  // namespace

data::Frame read_number_lists(const Path& inputs, const Path& labels, const std::string& label) {
  const Numbers x = read_numbers(inputs);
  const Numbers y = read_numbers(labels);
  const long columns = x.values.empty() ? 0 : parse_integer(x.values.front()).value_or(0);
  if (columns < 1 || columns >= x.values.size())
    fail("{}: it must start with the count of its columns, and go on with rows", inputs.string());
  if (x.values.size() - 1 != columns * y.values.size()) {
    fail("{}: it has {} numbers after the count of {} columns, and the {} of {} need {}", inputs.string(),
         x.values.size() - 1, columns, count_of(y.values.size(), "label"), labels.string(), columns * y.values.size());
  }
  Strings headers;
  for (long column = 0; column < columns; ++column) headers.push_back(fmt::format("x{}", column));
  headers.push_back(label);
  data::Frame table(headers, inputs.string());
  for (std::size_t row = 0; row < y.values.size(); ++row) {
    const auto first = x.values.begin() + 1 + (row * columns);
    Strings cells(first, first + columns);
    cells.push_back(y.values[row]);
    table.add_row(cells, x.lines[1 + (row * columns)]);
  }
  return table;
}

}  // namespace archcast::io
