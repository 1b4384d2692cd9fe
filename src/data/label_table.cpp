#include "data/label_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/error.hpp"
#include "data/conditions.hpp"
#include "data/network_rows.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"
#include "graph/onnx_files.hpp"
#include "space/registry.hpp"

namespace archcast::data {
namespace {

/// A list of one number counts too, as OFA writes its resolution, and so does a square such as 224x224 or 3x224x224.
double parse_stated_number(const Value& cell) {
  if (const auto value = cell.number()) return *value;
  const std::string text = cell.text();
  std::string plain = replace_all(lower(text), "×", "x");
  std::ranges::replace_if(
      plain, [](char letter) { return std::string_view("[](),x").find(letter) != std::string_view::npos; }, ' ');
  const Strings parts = words(plain);
  const bool square = parts.size() == 1 || (parts.size() > 1 && parts.back() == parts[parts.size() - 2]);
  const auto value = square ? parse_number(parts.back()) : std::nullopt;
  if (!value) fail("{} is not a number", excerpt(text));
  return *value;
}

/// Calls `use` with each number in the columns whose keys are wanted.
void for_each_stated(const Frame& table, const std::function<bool(const std::string&)>& is_wanted,
                     const std::function<void(std::size_t row, double value)>& use) {
  for (std::size_t column = 0; column < table.keys().size(); ++column) {
    const std::string& key = table.keys()[column];
    const bool wanted = is_wanted(key);
    for (std::size_t row = 0; wanted && row < table.rows(); ++row) {
      try {
        if (!table.cell(row, column).blank()) use(row, parse_stated_number(table.cell(row, column)));
      } catch (const UserError& error) {
        const std::string way_out = fmt::format(
            ". If the column means something else, give {} {} (data.ignore in a config)", option_name("ignore"), key);
        fail("{}: {}{}", table.place(row, column), error.what(), position(subject_columns(), key) ? "" : way_out);
      }
    }
  }
}

/// Reads the columns of each numeric variable into the architectures.
void parse_number_columns(const Frame& table, const space::Space& space,
                          std::vector<space::Architecture>& architectures) {
  for (std::size_t index = 0; index < space.numbers().size(); ++index) {
    const auto names_it = [&](const std::string& key) {
      return key == space.numbers()[index].name || (index == space.resolution_index() && space::names_resolution(key));
    };
    for_each_stated(table, names_it, [&](std::size_t row, double value) {
      space.numbers()[index].check(value);
      double& number = architectures[row].numbers[index];
      if (number != space::unstated && number != value)
        fail("it says {}, but the architecture itself or another column says {}", value, number);
      number = value;
    });
  }
  // Measurements record the image size even where it cannot vary, and then it has to be the right one.
  if (!space.has_resolution())
    for_each_stated(
        table, [](const std::string& key) { return key == space::resolution_variable; },
        [&](std::size_t /*row*/, double value) { space.check_resolution(std::lround(value)); });
}

space::Architecture parse_architecture(const space::Space& space, const std::string& text) {
  try {
    return space.parse(text);
  } catch (const UserError&) {
    if (graph::names_onnx_file(text))
      fail("{} is an ONNX file, and the space is {}; a run for such files needs the space onnx", excerpt(text),
           space.name());
    if (!parse_integer(text)) throw;
    fail(
        "{} looks like an index into a benchmark, such as NAS-Bench-201's. archcast needs the architecture's string, "
        "which that benchmark's table or API gives for the index",
        excerpt(text));
  }
}

/// From the variables' own columns, or else from the column `arch`, which spells a point or names a file.
std::vector<space::Architecture> read_architectures(const Frame& table, const space::Space& space,
                                                    const Runner& runner) {
  if (!space.columns().empty()) return VariableColumns(table, space).read_all(runner);
  const std::size_t arch = table.require("arch");
  std::vector<space::Architecture> architectures;
  if (!space.has_points()) {
    architectures = read_networks(table, arch, runner);
    check_inputs_apply(table, architectures, runner);
    check_stated_sizes(table, architectures);
    return architectures;
  }
  for (std::size_t row = 0; row < table.rows(); ++row)
    architectures.push_back(with_place([&] { return table.place(row, arch); },
                                       [&] { return parse_architecture(space, table.text(row, arch)); }));
  parse_number_columns(table, space, architectures);
  return architectures;
}

std::string sorted_classes(const std::string& text) {
  Strings classes = words(text);
  std::ranges::sort(classes);
  const auto twice = std::ranges::adjacent_find(classes);
  if (twice != classes.end()) fail("the class {} is named twice", excerpt(*twice));
  return join(classes, " ");
}

/// Accuracies may be fractions or percentages, but not both. So a file of fractions beside one in percent is refused.
void check_one_unit(const Frame& table, std::size_t column, const std::vector<double>& values) {
  std::map<std::string, std::size_t> first_rows;  // Of each file.
  std::set<std::string> in_percent;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (std::isnan(values[row])) continue;
    first_rows.try_emplace(table.source(row), row);
    if (values[row] > 1 || table.text(row, column).ends_with('%')) in_percent.insert(table.source(row));
  }
  for (const auto& [file, row] : first_rows) {
    if (!in_percent.empty() && !in_percent.contains(file))
      fail(
          "{}: every accuracy in this file is at most 1, so they look like fractions, and {} is in percent; write "
          "both in one unit",
          table.place(row, column), *in_percent.begin());
  }
}

/// A percentage among fractions would be the best row by far. In a table of percentages, those up to 1 are collapsed
/// runs, which lie well below 1, and the good ones are not all ten times higher.
void check_no_stray_percentage(const Frame& table, std::size_t column, const std::vector<double>& values) {
  std::vector<double> fractions;
  Indices others;
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (values[row] <= 1 && !table.text(row, column).ends_with('%')) fractions.push_back(values[row]);
    if (values[row] > 1) others.push_back(row);
  }
  const bool lie_apart = std::ranges::all_of(others, [&](std::size_t row) { return values[row] > 10; });
  if (!others.empty() && 4 * others.size() < fractions.size() && lie_apart && quantile(fractions, 0.5) > 0.3)
    fail(
        "{}: {} looks like a percentage, and most other rows like fractions; write them in one unit, with % if those "
        "are percentages",
        table.place(others.front(), column), values[others.front()]);
}

std::vector<double> parse_label(const Frame& table, const LabelSpec& label, const std::vector<TrialState>& states) {
  const std::size_t column = table.require(label.name);
  std::vector<double> values(table.rows(), unmeasured);
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (states[row] != TrialState::complete && label.name != failure_label) continue;
    values[row] = parse_label_cell(table, row, column, label);
  }
  if (label.is_accuracy()) check_one_unit(table, column, values);
  // Each task may have its own unit.
  if (label.is_accuracy() && !table.find("task")) check_no_stray_percentage(table, column, values);
  return values;
}

}  // namespace

double parse_label_cell(const Frame& table, std::size_t row, std::size_t column, const LabelSpec& label) {
  const std::string text = table.cell(row, column).is_number() ? "" : table.text(row, column);
  const bool percent = label.is_accuracy() && text.ends_with('%');
  const auto number = percent ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
  const double value = number ? *number : table.number(row, column);
  with_place([&] { return table.place(row, column); }, [&] { label.check(value); });
  return value;
}

std::vector<LabelSpec> measured_labels(const Frame& table) {
  std::vector<LabelSpec> labels;
  for (const char* name : {accuracy_label, latency_label}) {
    const auto column = table.find(name);
    if (column && !std::ranges::all_of(table.cells(*column), &Value::blank)) labels.push_back(default_label(name));
  }
  return labels;
}

const Strings& subject_columns() {
  static const Strings columns{"arch", space::resolution_variable, "task", "classes", "hardware", "split"};
  return columns;
}

std::vector<Subject> parse_subjects(const Frame& table, const space::Space& space, const Runner& runner) {
  std::vector<space::Architecture> architectures = read_architectures(table, space, runner);
  const auto task = table.find("task");
  const auto classes = table.find("classes");
  const auto hardware = table.find("hardware");

  const ConditionColumns conditions(table);
  std::vector<Subject> subjects(table.rows());

  std::map<std::string, std::size_t> first_of_task;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    subjects[row].architecture = std::move(architectures[row]);
    const std::string sorted =
        with_place([&] { return table.place(row, classes); }, [&] { return sorted_classes(table.text(row, classes)); });
    Context& context = subjects[row].context;
    context = {table.text(row, task), sorted, table.text(row, hardware), {}, conditions.of(row)};
    if (context.task.empty() || context.classes.empty()) continue;

    const std::size_t first = first_of_task.try_emplace(context.task, row).first->second;
    if (subjects[first].context.classes != context.classes)
      fail("{}: the task {} has other classes in {}", table.place(row, classes), excerpt(context.task),
           table.place(first));
  }

  // It is enough for one row of a task to list its classes.
  for (Subject& subject : subjects) {
    const auto first = first_of_task.find(subject.context.task);
    if (first != first_of_task.end()) subject.context.classes = subjects[first->second].context.classes;
  }
  return subjects;
}

void check_widths(const Frame& table, const space::Space& space, const std::function<bool(std::size_t row)>& counts) {
  if (space.shape().width == 0) return;
  for_each_stated(table, space::names_width, [&](std::size_t row, double width) {
    // As in a dict, a "wid" of 0 stands for the supernet's only width.
    if (width != 0 && counts(row)) space.check_width(width);
  });
}

Dataset parse_dataset(const Frame& table, space::SpacePtr space, std::vector<LabelSpec> wanted, const Runner& runner,
                      BlankContexts blanks) {
  Dataset dataset{.space = std::move(space),
                  .labels = wanted.empty() ? measured_labels(table) : std::move(wanted),
                  .name = table.name(),
                  .place = table.places()};
  dataset.subjects = parse_subjects(table, *dataset.space, runner);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (const graph::GraphPtr& graph = dataset.subjects[row].architecture.graph) check_unchanged(table, row, *graph);
  }
  dataset.split.parts.assign(table.rows(), Part::train);
  const std::vector<TrialState> states = trial_states(table, dataset.labels);
  for (const LabelSpec& label : dataset.labels) {
    dataset.values.push_back(parse_label(table, label, states));
    if (blanks == BlankContexts::refused) dataset.check_contexts(dataset.values.size() - 1);
  }
  check_widths(table, *dataset.space, [&](std::size_t row) {
    return std::ranges::any_of(dataset.values, [&](const auto& values) { return !std::isnan(values[row]); });
  });
  return dataset;
}

Frame canonical_table(Frame table, const Dataset& dataset) {
  const space::Space& space = *dataset.space;
  const auto fill = [&](const std::string& header, const Cells& cells) {
    if (!std::ranges::all_of(cells, &Value::blank)) table.set_column(header, cells);
  };
  const Strings headers = space.headers();
  std::vector<Cells> columns(headers.size());
  Cells classes;
  for (const auto& [architecture, context] : dataset.subjects) {
    // The path of a file stays as its table has it.
    Cells cells = architecture.graph ? Cells(headers.size()) : space.cells(architecture);
    for (std::size_t at = 0; at < cells.size(); ++at) columns[at].push_back(std::move(cells[at]));
    classes.emplace_back(context.classes);
  }
  for (std::size_t at = 0; at < headers.size(); ++at)
    fill(at < space.columns().size() ? variable_key(headers[at]) : headers[at], columns[at]);
  fill("classes", classes);
  for (std::size_t label = 0; label < dataset.labels.size(); ++label)
    fill(dataset.labels[label].name, {dataset.values[label].begin(), dataset.values[label].end()});
  // A column that answers to two keys keeps the one that the dataset knows it by.
  Strings names = dataset.feature_columns();
  for (const LabelSpec& label : dataset.labels) names.push_back(label.name);
  for (const std::string& name : names) {
    if (const auto column = table.find(name)) table.add_key(*column, name);
  }
  table.use_keys_as_headers();
  return table;
}

void name_space(Frame& table, const space::Space& space) {
  if (std::ranges::count(space::other_widths(space.spec()), space::SpaceSpec()) > 0)
    table.fill_column("space", space.name());
}

Frame architecture_table(const space::Space& space, std::span<const space::Architecture> architectures,
                         const Path& out) {
  Frame table(space.headers());
  for (const space::Architecture& architecture : architectures) {
    table.add_row(space.cells(architecture));
    if (!architecture.graph) continue;
    const std::string path = path_from(out, architecture.graph->file);
    table.set(table.rows() - 1, 0, path);
    if (const Path& samples = architecture.graph->samples.path; !samples.empty())
      table.set(table.rows() - 1, table.require(space::input_data_column), path_from(out, samples));
    table.graphs[{path, inputs_key(table, table.rows() - 1)}] = architecture.graph;
  }
  drop_blank_input_columns(table, space.columns().size());
  return table;
}

}  // namespace archcast::data
