#include "data/model_inputs.hpp"

#include <algorithm>
#include <cmath>
#include "core/error.hpp"

namespace archcast::data {

std::string inputs_key(const Frame& table, std::size_t row) {
  std::string key;
  for (const char* header : model_input_columns) key += table.text(row, table.find(header)) + '\n';
  return key.substr(0, key.find_last_not_of('\n') + 1);
}

graph::GivenInputs given_inputs(const Frame& table, std::size_t row) {
  const auto read = [&](const char* header, const auto& parse) {
    const Frame::Column column = table.find(header);
    return with_place([&] { return table.place(row, column); }, [&] { return parse(table.text(row, column)); });
  };
  return {read(input_shape_column, graph::parse_input_shapes),
          read(space::input_values_column, graph::parse_input_values)};
}

std::vector<double> parse_channel_values(const std::string& text, double above) {
  std::vector<double> numbers;
  for (const std::string& word : words(replace_all(text, ",", " ")))
    numbers.push_back(parse_number(word).value_or(NAN));
  if (numbers.size() == 2 || numbers.size() > 3 ||
      !std::ranges::all_of(numbers, [&](double number) { return number > above; }))
    fail("{} is not one number or three{}", excerpt(text), above == 0 ? ", above zero" : "");
  return numbers;
}

graph::SampleSource sample_source(const Frame& table, std::size_t row) {
  const std::string path = table.text(row, table.find(space::input_data_column));
  if (path.empty()) return {};
  const auto by_channel = [&](const char* header, double above) {
    return with_place([&] { return table.place(row, table.find(header)); },
                      [&] { return parse_channel_values(table.text(row, table.find(header)), above); });
  };
  return {Path(table.source(row)).parent_path() / path, by_channel(space::input_mean_column, -INFINITY),
          by_channel(space::input_std_column, 0)};
}

void drop_blank_input_columns(Frame& table, std::size_t first) {
  for (const char* header : model_input_columns) {
    if (const auto column = table.find(header);
        column && *column >= first && std::ranges::all_of(table.cells(*column), &Value::blank))
      table.remove_column(*column);
  }
}

}  // namespace archcast::data
