#include "space/darts/genotype.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/json.hpp"

namespace archcast::space::darts {
namespace {

/// Python's text of a named tuple, as that of a dict. A dict stays as it is.
Json fields_of(std::string_view text) {
  std::string plain = replace_all(lower(trim(text)), " ", "");
  if (const std::size_t start = plain.find("genotype("); start != std::string::npos && plain.ends_with(')')) {
    plain = '{' + plain.substr(plain.find('(', start) + 1);
    plain.back() = '}';
    for (const char* key : {"normal_concat", "reduce_concat", "normal", "reduce"})
      plain = replace_all(plain, fmt::format("{}=", key), fmt::format(R"("{}":)", key));
  }
  plain = replace_all(plain, "range(2,6)", "[2,3,4,5]");
  std::ranges::replace(plain, '(', '[');
  std::ranges::replace(plain, ')', ']');
  return parse_literal(plain);
}

Edge read_edge(const Json& pair, int state) {
  if (!pair.is_array() || pair.size() != 2 || !pair[0].is_string() || !pair[1].is_number_integer())
    fail("{} is not an operation and its source", excerpt(dump(pair, -1)));
  const Strings known(operation_names.begin(), operation_names.end());
  const auto operation = position(known, pair[0].get<std::string>());
  if (!operation) fail("the operation {} is not in darts ({})", excerpt(pair[0].get<std::string>()), listing(known));
  if (pair[1] < 0 || pair[1] >= state)
    fail("state {} cannot read state {}, but only an earlier one", state, dump(pair[1], -1));
  return {pair[1].get<int>(), static_cast<int>(*operation)};
}

std::array<std::array<Edge, 2>, steps> read_cell(const Json& list) {
  Json pairs = Json::array();
  for (const Json& item : list) {
    const bool is_nested = item.is_array() && item.size() == 2 && item.front().is_array();
    for (const Json& pair : is_nested ? item : Json::array({item})) pairs.push_back(pair);
  }
  if (pairs.size() != 2UL * steps) fail("it has {}, and needs {}", count_of(pairs.size(), "edge"), 2 * steps);
  std::array<std::array<Edge, 2>, steps> cell;
  for (std::size_t step = 0; step < steps; ++step) {
    const int state = 2 + static_cast<int>(step);
    cell[step] = {read_edge(pairs[2 * step], state), read_edge(pairs[(2 * step) + 1], state)};
    std::ranges::sort(cell[step]);
    if (cell[step][0].source == cell[step][1].source)
      fail("both edges of state {} come from state {}", state, cell[step][0].source);
  }
  return cell;
}

}  // namespace

bool Genotype::recognises(std::string_view text) {
  return text.find("normal") != std::string_view::npos && text.find("reduce") != std::string_view::npos;
}

Genotype Genotype::parse(std::string_view text) {
  Json fields;
  try {
    fields = fields_of(text);
  } catch (const UserError&) {
    fields = nullptr;
  }
  if (!fields.contains("normal") || !fields.contains("reduce"))
    fail(
        "{} is not a genotype, which is written Genotype(normal=[('sep_conv_3x3', 0), …], normal_concat=[2, 3, 4, 5], "
        "reduce=[…], reduce_concat=[2, 3, 4, 5])",
        excerpt(text));
  Genotype genotype;
  for (std::size_t cell = 0; cell < cell_names.size(); ++cell) {
    const std::string name = cell_names[cell];
    genotype.cells[cell] = with_place([&] { return "the cell " + name; }, [&] { return read_cell(fields[name]); });
    const Json all{2, 3, 4, 5};
    if (fields.value(name + "_concat", all) != all) fail("{}_concat must be [2, 3, 4, 5] in darts", name);
  }
  return genotype;
}

std::string Genotype::format() const {
  Strings fields;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    Strings edges;
    for (const auto& step : cells[cell]) {
      for (const Edge& edge : step)
        edges.push_back(fmt::format("('{}', {})", operation_names[edge.operation], edge.source));
    }
    fields.push_back(fmt::format("{0}=[{1}], {0}_concat=[2, 3, 4, 5]", cell_names[cell], join(edges, ", ")));
  }
  return fmt::format("Genotype({})", join(fields, ", "));
}

}  // namespace archcast::space::darts
