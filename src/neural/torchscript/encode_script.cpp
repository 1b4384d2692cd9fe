#include "neural/torchscript/encode_script.hpp"

#include "neural/diffusion/score.hpp"

namespace archcast::neural {
namespace {

constexpr const char* one_hot_source = R"(
def _one_hot(self, choices: List[int], count: int) -> Tensor:
    index = torch.tensor(choices).to(self.adjacency.device).reshape([count, self.node_count, 1])
    return (index == torch.arange(len(self.operations), device=self.adjacency.device)).to(self.adjacency.dtype)
)";

constexpr const char* encode_strings_source = R"(
def encode(self, archs: List[str]) -> Tuple[Tensor, Tensor]:
    ops: List[int] = []
    for text in archs:
        ops.extend(self._parse(text.strip()))
    return self._one_hot(ops, len(archs)), self.adjacency.repeat([len(archs), 1, 1])
)";

/// Gives the operation of each node, padded with -1, and each edge as its position in the flattened adjacency matrix.
constexpr const char* read_cell_source = R"(
def _read_cell(self, text: str) -> Tuple[List[int], List[int]]:
    halves = text.split("|")
    if len(halves) != 2:
        raise AssertionError("expected a cell such as input a b output|0>1 0>2 1>3 2>3, but got: " + text)
    names = halves[0].split()
    if len(names) > self.max_nodes:
        raise AssertionError("a cell has " + str(self.max_nodes) + " nodes at most, but got: " + text)
    ops = [-1 for node in range(self.max_nodes)]
    for node, name in enumerate(names):
        if name not in self.operations:
            raise AssertionError("unknown operation " + name + "; known: " + ", ".join(self.operations))
        ops[node] = self.operations.index(name)
    edges: List[int] = []
    for edge in halves[1].split():
        ends = [int(end) for end in edge.split(">")]
        if len(ends) != 2 or min(ends) < 0 or max(ends) >= len(names):
            raise AssertionError(edge + " is not an edge between two nodes of " + text)
        edges.append(ends[0] * self.max_nodes + ends[1])
    return ops, edges
)";

constexpr const char* encode_cells_source = R"(
def encode(self, archs: List[str]) -> Tuple[Tensor, Tensor]:
    all_ops: List[int] = []
    matrices = [0 for entry in range(len(archs) * self.max_nodes * self.max_nodes)]
    for row, text in enumerate(archs):
        ops, edges = self._read_cell(text)
        all_ops.extend(ops)
        for edge in edges:
            matrices[row * self.max_nodes * self.max_nodes + edge] = 1
    adjacency = torch.tensor(matrices).to(self.adjacency).reshape([len(archs), self.max_nodes, self.max_nodes])
    return self._one_hot(all_ops, len(archs)), adjacency
)";

constexpr const char* parse_cell_variables_source = R"(
def _parse(self, text: str) -> List[int]:
    ops, edges = self._read_cell(text)
    for edge in edges:
        if self.possible_edges.count(edge) == 0:
            raise AssertionError("every edge must lead to a later node, as in a canonical string, but got: " + text)
    for possible in self.possible_edges:
        ops.append(0 if possible in edges else -1)
    return ops
)";

/// The twin of Space::from_columns(). It gives each variable's choice or bin, and its number or choice again.
constexpr const char* read_row_source = R"(
def _choice(self, variable: int, text: str) -> int:
    choices = self.choices[variable]
    if text in choices:
        return choices.index(text)
    if text.lower() in ["true", "false"] and text.lower() in choices:
        return choices.index(text.lower())
    if len(self.numeric_choices[variable]) > 0 and float(text) in self.numeric_choices[variable]:
        return self.numeric_choices[variable].index(float(text))
    raise AssertionError(self.variables[variable] + " " + text + " is not one of its choices: " + ", ".join(choices))

def _read_row(self, row: Dict[str, str]) -> Tuple[List[int], List[float]]:
    chosen = [-1 for name in self.variables]
    values = [value for value in self.usual]
    for variable in self.order:
        name = self.variables[variable]
        text = row.get(name, "").strip()
        used = text != "" or variable not in self.optional
        for at, child in enumerate(self.condition_children):
            parent = self.condition_parents[at]
            if child == variable and (chosen[parent] < 0 or values[parent] not in self.condition_values[at]):
                used = False
        if used and text == "":
            raise AssertionError("a row has no value for " + name)
        if used and len(self.choices[variable]) > 0:
            chosen[variable] = self._choice(variable, text)
            values[variable] = float(chosen[variable])
        elif used:
            value = float(text)
            if not (self.lows[variable] <= value and value <= self.highs[variable]):
                raise AssertionError(name + " " + text + " is outside its range")
            values[variable] = value
            chosen[variable] = 0
            for start in self.bin_starts[variable]:
                chosen[variable] += 1 if start <= value else 0
    return chosen, values

def _encode(self, rows: List[Dict[str, str]]) -> Tuple[Tensor, Tensor, Tensor]:
    all_chosen: List[int] = []
    numbers: List[float] = []
    for row in rows:
        chosen, values = self._read_row(row)
        all_chosen.extend(chosen)
        numbers.extend([values[variable] for variable in self.ranges])
    values_tensor = torch.tensor(numbers, dtype=self.adjacency.double().dtype, device=self.adjacency.device)
    adjacency = self.adjacency.repeat([len(rows), 1, 1])
    return self._one_hot(all_chosen, len(rows)), adjacency, values_tensor.reshape([len(rows), len(self.ranges)])
)";

constexpr const char* encode_rows_source = R"(
def encode(self, rows: List[Dict[str, str]]) -> Tuple[Tensor, Tensor, Tensor]:
    return self._encode(rows)
)";

constexpr const char* encode_bins_source = R"(
def encode(self, rows: List[Dict[str, str]]) -> Tuple[Tensor, Tensor]:
    nodes, adjacency, values = self._encode(rows)
    return nodes, adjacency
)";

void define_matrix(torch::jit::Module& module, const space::Space& space, const Tensor& adjacency) {
  set_attribute(module, "operations", space.shape().operations);
  set_attribute(module, "node_count", adjacency.size(1));
  module.register_buffer("adjacency", adjacency);
  module.define(one_hot_source);
}

void define_string_encoding(torch::jit::Module& module, const space::Space& space) {
  module.define("def _parse(self, text: str) -> List[int]:" + space.script_parser());
  module.define(encode_strings_source);
}

void define_cell_reader(torch::jit::Module& module, const space::Space& space) {
  set_attribute<std::int64_t>(module, "max_nodes", space.nodes());
  module.define(read_cell_source);
}

void define_conditions(torch::jit::Module& module, const std::vector<space::ColumnVariable>& columns) {
  std::vector<std::int64_t> children;
  std::vector<std::int64_t> parents;
  std::vector<std::vector<double>> values;
  for (std::int64_t child = 0; child < columns.size(); ++child) {
    for (const space::ColumnVariable::Condition& condition : columns[child].conditions) {
      children.push_back(child);
      parents.push_back(static_cast<std::int64_t>(condition.parent));
      values.push_back(condition.values);
    }
  }
  set_attribute(module, "condition_children", children);
  set_attribute(module, "condition_parents", parents);
  set_attribute(module, "condition_values", values);
}

void define_row_reader(torch::jit::Module& module, const space::Space& space) {
  using Column = space::ColumnVariable;
  const std::vector<Column>& columns = space.columns();
  const auto set_for_each = [&](const char* name, const auto& value_of) {
    std::vector<std::decay_t<decltype(value_of(columns.front()))>> values;
    std::ranges::transform(columns, std::back_inserter(values), value_of);
    set_attribute(module, name, values);
  };
  set_attribute(module, "variables", space.headers());
  set_for_each("choices", [](const Column& column) { return texts_of(column.choices); });
  set_for_each("numeric_choices", [](const Column& column) { return space::as_numbers(texts_of(column.choices)); });
  set_for_each("bin_starts", [](const Column& column) { return column.bin_starts; });
  set_for_each("lows", [](const Column& column) { return column.range ? column.range->least : 0; });
  set_for_each("highs", [](const Column& column) { return column.range ? column.range->most : 0; });
  set_for_each("usual", [](const Column& column) { return column.range ? column.range->usual : 0; });

  std::vector<std::int64_t> ranges;
  std::vector<std::int64_t> optional;
  for (std::int64_t variable = 0; variable < columns.size(); ++variable) {
    if (columns[variable].range) ranges.push_back(variable);
    if (columns[variable].optional) optional.push_back(variable);
  }
  set_attribute(module, "ranges", ranges);
  set_attribute(module, "optional", optional);
  const Indices order = space::dependency_order(columns);
  set_attribute(module, "order", std::vector<std::int64_t>(order.begin(), order.end()));
  define_conditions(module, columns);
  module.define(read_row_source);
}

}  // namespace

void define_encode(torch::jit::Module& module, const space::Space& space) {
  if (space.shape().variable_arcs) {
    // Here the buffer only tells the scripts which device and type the module has.
    define_matrix(module, space, torch::zeros({1, space.nodes(), space.nodes()}));
    define_cell_reader(module, space);
    module.define(encode_cells_source);
    return;
  }
  define_matrix(module, space, GraphBatch::of(space, {}).adjacency);
  if (space.columns().empty()) return define_string_encoding(module, space);
  define_row_reader(module, space);
  module.define(encode_rows_source);
}

void define_score_encode(torch::jit::Module& module, const model::ScoreInfo& info) {
  const space::Space& space = *info.space;
  define_matrix(module, space, score_adjacency(info));
  if (space.shape().variable_arcs) {
    std::vector<std::int64_t> edges;
    for (const auto& [from, to] : space::forward_arcs(space.nodes())) edges.push_back((from * space.nodes()) + to);
    set_attribute(module, "possible_edges", edges);
    define_cell_reader(module, space);
    module.define(parse_cell_variables_source);
    module.define(encode_strings_source);
  } else if (!space.columns().empty()) {
    define_row_reader(module, space);
    module.define(encode_bins_source);
  } else {
    define_string_encoding(module, space);
  }
}

}  // namespace archcast::neural
