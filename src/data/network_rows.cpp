#include "data/network_rows.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "data/conditions.hpp"
#include "graph/onnx_files.hpp"

namespace archcast::data {

void check_inputs_apply(const Frame& table, const std::vector<space::Architecture>& architectures,
                        const Runner& runner) {
  std::set<std::string> shaped;
  std::set<std::string> valued;
  std::set<Path> files;
  for (const space::Architecture& architecture : architectures) {
    if (!architecture.graph) return;  // The name may be of the model that could not be read.
    for (const auto& entry : architecture.graph->given_shapes) shaped.insert(entry.first);
    for (const auto& entry : architecture.graph->given_values) valued.insert(entry.first);
    files.insert(architecture.graph->file);
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const graph::Graph& network = *architectures[row].graph;
    const auto refuse = [&](const char* what, const std::string& name, const char* or_size) {
      Strings inputs;
      for (const int id : network.inputs) inputs.push_back(excerpt(network.tensors[id].name));
      fail("{}: a {} is given for {}, and it has no such input{}; its inputs are {}", network.file.string(), what,
           excerpt(name), or_size, listing(inputs, "and"));
    };
    const graph::GivenInputs given = given_inputs(table, row);
    for (const auto& entry : given.values) {
      if (!valued.contains(entry.first)) refuse("value", entry.first, "");
    }
    for (const auto& [name, shape] : given.shapes) {
      if (!shaped.contains(name)) refuse("shape", name, " or size");
      const auto own = network.given_shapes.find(name);
      if (own == network.given_shapes.end() || own->second == shape) continue;
      const std::string conflict =
          fmt::format("{}: its input {}cannot be {}, since the file fixes some sizes", network.file.string(),
                      name.empty() ? "" : excerpt(name) + ' ', graph::format_shape(shape));
      if (files.size() == 1) fail("{}; it could be {}", conflict, graph::format_shape(own->second));
      runner.warn("{}; it is taken at {}", conflict, graph::format_shape(own->second));
    }
  }
}

void check_stated_sizes(const Frame& table, const std::vector<space::Architecture>& architectures) {
  const ConditionColumns conditions(table);
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const std::string& key = table.keys()[column];
    const bool is_batch = conditions.columns().contains("batch") && conditions.columns().at("batch") == column;
    for (std::size_t row = 0;
         row < table.rows() && (is_batch || (key != input_shape_column && space::names_resolution(key))); ++row) {
      const graph::Graph& network = *architectures[row].graph;
      const std::optional<long> stated = parse_integer(table.text(row, column));
      // Recurrent networks have their batch second.
      const auto has_it = [&](int id) {
        return std::ranges::count(network.tensors[id].shape | std::views::take(is_batch ? 2 : limits::array_depth),
                                  *stated) > 0;
      };
      if (!stated || network.inputs.empty() || std::ranges::any_of(network.inputs, has_it)) continue;
      fail(
          "{}: it says {}, but the model's input is {}. A model's sizes come from its file and {}; if the column means "
          "something else, give {} {}",
          table.place(row, column), *stated, graph::format_shape(network.tensors[network.inputs.front()].shape),
          option_name("input-shape"), option_name("ignore"), key);
    }
  }
}

std::string format_fingerprint(const graph::Graph& network) {
  // The letter keeps spreadsheets from reading it as a number.
  return fmt::format("h{:016x}", network.fingerprint());
}

void check_unchanged(const Frame& table, std::size_t row, const graph::Graph& network) {
  const std::string& recorded = table.text(row, table.find(fingerprint_column));
  if (const std::string own = format_fingerprint(network); recorded.starts_with(own.front()) && recorded != own)
    fail("{}: {} has another graph now than when this row was measured; remove the row, and measure it again",
         table.place(row), network.file.string());
}

namespace {

void check_names_a_file(const Frame& table, std::size_t row, std::size_t column) {
  const std::string& cell = table.text(row, column);
  if (cell.empty()) fail("it is blank, and must name an ONNX file");
  std::error_code ignored;
  const Path file = network_path(table, row, column);
  if (std::filesystem::exists(file, ignored)) return;
  if (!graph::names_onnx_file(cell))
    fail("{} is no ONNX file, which the space onnx needs. To train without this table, set data.table to nothing",
         excerpt(cell));
  fail("{}: there is no such file; paths start from the table's folder", file.string());
}

graph::GraphPtr graph_of_row(const Frame& table, std::size_t row, std::size_t column) {
  const Path file = network_path(table, row, column);
  for (const std::string& name : {file.string(), table.text(row, column)}) {
    if (const auto kept = table.graphs.find({name, inputs_key(table, row)}); kept != table.graphs.end())
      return kept->second;
  }
  check_names_a_file(table, row, column);
  return std::make_shared<graph::Graph>(graph::read_graph(file, given_inputs(table, row)));
}

}  // namespace

std::string family_of(const std::string& network) {
  const std::string name = lower(network);
  return name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
}

std::string network_name(const Path& file) {
  const std::string stem = file.stem().string();
  return family_of(stem) == "model" ? std::filesystem::absolute(file).parent_path().filename().string() : stem;
}

Frame::Column network_column(const Frame& table) {
  const Frame::Column column = table.find("arch") ? table.find("arch") : table.find("network");
  // The rows of a label table are all of one space, but a profile may mix files with plain names.
  const std::size_t rows = table.find("arch") ? std::min<std::size_t>(table.rows(), 1) : table.rows();
  const auto names_a_file = [](const Value& cell) { return graph::names_onnx_file(cell.text()); };
  return column && std::ranges::any_of(std::span(table.cells(*column)).first(rows), names_a_file) ? column
                                                                                                  : std::nullopt;
}

Path network_path(const Frame& table, std::size_t row, std::size_t column) {
  return Path(table.source(row)).parent_path() / replace_all(table.text(row, column), "\\", "/");
}

std::vector<space::Architecture> read_networks(const Frame& table, std::size_t column, const Runner& runner,
                                               Strings* errors) {
  std::map<std::pair<Path, std::string>, std::size_t> first_rows;
  Indices first_of;
  Indices distinct;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    first_of.push_back(
        first_rows.try_emplace({network_path(table, row, column), inputs_key(table, row)}, row).first->second);
    if (first_of.back() == row) distinct.push_back(row);
  }

  std::vector<space::Architecture> architectures(table.rows());
  Strings messages(table.rows());
  Progress progress(runner, "reading models", distinct.size());
  parallel_for(distinct.size(), runner.threads, [&](std::size_t at) {
    const std::size_t row = distinct[at];
    runner.throw_if_cancelled();
    try {
      architectures[row] = space::Architecture::of(graph_of_row(table, row, column));
    } catch (const UserError& error) {
      // A file that was named directly is its own table.
      messages[row] = graph::names_onnx_file(table.source(row))
                          ? error.what()
                          : fmt::format("{}: {}", table.place(row, column), error.what());
    }
    progress.advance();
  });
  for (std::size_t row = 0; row < table.rows(); ++row) {
    architectures[row] = architectures[first_of[row]];
    messages[row] = messages[first_of[row]];
    if (errors == nullptr && !messages[row].empty()) throw UserError(messages[row]);
  }
  if (errors != nullptr) *errors = std::move(messages);
  return architectures;
}

std::string path_from(const Path& out, const Path& file) {
  namespace fs = std::filesystem;
  if (file.is_absolute()) return file.string();
  // Only the folders are resolved, since a file that is a link keeps its external data beside the link.
  const Path start = out.empty() ? fs::current_path() : fs::absolute(out).parent_path();
  return (fs::proximate(fs::absolute(file).parent_path(), start) / file.filename()).lexically_normal().string();
}

void rebase_networks(Frame& table, const Path& out) {
  const auto column = network_column(table);
  for (std::size_t row = 0; column && row < table.rows(); ++row) {
    const Path folder = std::filesystem::absolute(table.source(row)).parent_path();
    std::error_code ignored;
    if (!graph::names_onnx_file(table.text(row, column)) ||
        std::filesystem::equivalent(folder, std::filesystem::absolute(out).parent_path(), ignored))
      continue;
    for (const Frame::Column paths : {column, table.find(space::input_data_column)}) {
      if (!table.cell(row, paths).blank()) table.set(row, *paths, path_from(out, network_path(table, row, *paths)));
    }
  }
}

}  // namespace archcast::data
