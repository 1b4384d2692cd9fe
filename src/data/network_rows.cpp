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

void check_shapes_apply(const Frame& table, const std::vector<space::Architecture>& architectures) {
  const auto column = table.find(input_shape_column);
  std::set<std::string> applied;
  for (const space::Architecture& architecture : architectures) {
    if (!architecture.graph) return;  // The name may be of the model that could not be read.
    for (const auto& entry : architecture.graph->given_shapes) applied.insert(entry.first);
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const graph::Graph& network = *architectures[row].graph;
    for (const auto& [name, shape] : graph::parse_input_shapes(table.text(row, column))) {
      if (applied.contains(name)) continue;
      Strings inputs;
      for (const int id : network.inputs) inputs.push_back(excerpt(network.tensors[id].name));
      fail("{}: a shape is given for {}, and it has no such input or size; its inputs are {}", network.file.string(),
           excerpt(name), listing(inputs, "and"));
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
  return fmt::format("g{:016x}", network.fingerprint());
}

void check_unchanged(const Frame& table, std::size_t row, const graph::Graph& network) {
  const std::string& recorded = table.text(row, table.find(fingerprint_column));
  if (!recorded.empty() && recorded != format_fingerprint(network))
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
  const auto shapes = table.find(input_shape_column);
  std::map<std::pair<Path, std::string>, std::size_t> first_rows;
  Indices first_of;
  Indices distinct;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    first_of.push_back(
        first_rows.try_emplace({network_path(table, row, column), table.text(row, shapes)}, row).first->second);
    if (first_of.back() == row) distinct.push_back(row);
  }

  std::vector<space::Architecture> architectures(table.rows());
  Strings messages(table.rows());
  Progress progress(runner, "reading models", distinct.size());
  parallel_for(distinct.size(), runner.threads, [&](std::size_t at) {
    const std::size_t row = distinct[at];
    runner.throw_if_cancelled();
    try {
      graph::GraphPtr graph;
      if (const auto kept = table.graphs.find({table.text(row, column), table.text(row, shapes)});
          kept != table.graphs.end()) {
        graph = kept->second;
      } else {
        check_names_a_file(table, row, column);
        graph = std::make_shared<graph::Graph>(
            graph::read_graph(network_path(table, row, column), graph::parse_input_shapes(table.text(row, shapes))));
      }
      architectures[row] = space::Architecture::of(std::move(graph));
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
    if (!graph::names_onnx_file(table.text(row, column)) || Path(table.text(row, column)).is_absolute()) continue;
    const Path folder = std::filesystem::absolute(table.source(row)).parent_path();
    std::error_code ignored;
    if (!std::filesystem::equivalent(folder, std::filesystem::absolute(out).parent_path(), ignored))
      table.set(row, *column, path_from(out, network_path(table, row, *column)));
  }
}

}  // namespace archcast::data
