#include "data/labels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>
#include <set>

#include "core/error.hpp"
#include "core/log.hpp"

namespace archcast {
namespace {

int parse_resolution(const std::string& text, int in_dict, const Space& space) {
  const auto stated = parse_integer(text.starts_with('[') ? text.substr(1, text.size() - 2) : text);
  if (!stated) fail("{} is not a whole number of pixels", excerpt(text));
  space.check_resolution(*stated);
  if (in_dict != 0 && in_dict != *stated) fail("it says {}, but the architecture's \"r\" says {}", *stated, in_dict);
  return static_cast<int>(*stated);
}

std::string sorted_classes(const std::string& text) {
  Strings classes = words(text);
  std::ranges::sort(classes);
  const auto twice = std::ranges::adjacent_find(classes);
  if (twice != classes.end()) fail("the class {} is named twice", excerpt(*twice));
  return join(classes, " ");
}

/// Each file is judged alone, so that one in fractions is not hidden by another in percent.
void check_percentages(const Table& table, std::size_t column, const std::vector<double>& values) {
  std::map<std::string, std::pair<Indices, std::size_t>> files;  // the rows at or below 1, and how many are above
  for (std::size_t row = 0; row < values.size(); ++row) {
    if (values[row] < 0 || values[row] > 100) {
      fail("{}: {} is not a percentage from 0 to 100", table.place(row, column), values[row]);
    }
    if (std::isnan(values[row])) continue;
    auto& [small, large] = files[table.source(row)];
    if (values[row] <= 1 && !table.text(row, column).ends_with('%')) {
      small.push_back(row);
    } else {
      ++large;
    }
  }
  for (const auto& [file, counts] : files) {
    const auto& [small, large] = counts;
    if (small.empty()) continue;
    if (large == 0) {
      fail(
          "{}: every accuracy in this file is at most 1, so they look like fractions; write them in percent, or "
          "set data.scale.accuracy to 100",
          table.place(small.front(), column));
    }
    warn("{}: {} is read as a percentage, but looks like a fraction ({} in this file)",
         table.place(small.front(), column), values[small.front()], count_of(small.size(), "such row"));
  }
}

std::vector<double> parse_label(const Table& table, const LabelSpec& label) {
  const std::size_t column = table.require(label.name);
  std::vector<double> values(table.rows());
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::string& text = table.text(row, column);
    const bool percent = label.is_percent() && text.ends_with('%');
    const auto number = percent ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
    values[row] = number ? *number : table.number(row, column);
    if ((label.transform == Transform::log || label.name == "latency_ms") && values[row] <= 0) {
      fail("{}: {} must be above zero, and is {}; leave the cell blank if it was not measured",
           table.place(row, column), label.name, text);
    }
    if (std::abs(values[row]) > 1e30) fail("{}: {} is too large to be a measurement", table.place(row, column), text);
  }
  if (label.is_percent()) check_percentages(table, column, values);
  return values;
}

/// A blank among named hardware or tasks is more likely a slip than a context of its own.
void check_contexts(const LabelTable& data, std::size_t label) {
  const Context per = data.labels[label].per;
  std::optional<std::size_t> blank;
  bool named = false;
  for (std::size_t row = 0; row < data.subjects.size(); ++row) {
    if (std::isnan(data.values[label][row])) continue;
    if (!data.subjects[row].context(per).empty()) {
      named = true;
    } else if (!blank) {
      blank = row;
    }
  }
  if (!named || !blank) return;
  fail("{}: this {} has no {}, though other rows name theirs", data.table.place(*blank), data.labels[label].name,
       context_names[static_cast<int>(per)]);
}

/// Keeps equal ones in order. The first operations are packed into a number, which settles most comparisons without a
/// look at the subjects: in a large table each such look misses the cache.
Indices sort_by_architecture(const std::vector<Subject>& subjects, Indices rows) {
  unsigned most = 1;
  for (const std::size_t row : rows)
    most = std::max<unsigned>(most, std::ranges::max(subjects[row].architecture.ops) + 1);
  const int bits = std::bit_width(most);
  std::vector<std::pair<std::uint64_t, std::size_t>> keyed;
  for (const std::size_t row : rows) {
    std::uint64_t key = 0;
    for (const int op : subjects[row].architecture.ops | std::views::take(64 / bits)) key = (key << bits) + (op + 1);
    keyed.emplace_back(key, row);
  }
  std::ranges::stable_sort(keyed, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : subjects[a.second].architecture < subjects[b.second].architecture;
  });
  std::ranges::copy(keyed | std::views::values, rows.begin());
  return rows;
}

}  // namespace

const std::string& Subject::context(Context per) const {
  static const std::string nothing;
  if (per == Context::none) return nothing;
  return per == Context::task ? task_name() : hardware;
}

const Strings& subject_columns() {
  static const Strings columns{"arch", "resolution", "task", "classes", "hardware", "split"};
  return columns;
}

std::vector<Subject> parse_subjects(const Table& table, const Space& space) {
  const std::size_t arch = table.require("arch");
  const auto resolution = table.find("resolution");
  const auto task = table.find("task");
  const auto classes = table.find("classes");
  const auto hardware = table.find("hardware");
  std::vector<Subject> subjects(table.rows());
  std::map<std::string, std::size_t> first_of_task;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto read = [&](Table::Column column, const auto& parse) {
      return with_place([&] { return table.place(row, column); }, [&] { return parse(table.text(row, column)); });
    };
    Subject& subject = subjects[row];
    subject.architecture = read(arch, [&](const std::string& text) { return space.parse(text); });
    if (int& pixels = subject.architecture.resolution; !table.text(row, resolution).empty()) {
      pixels = read(resolution, [&](const std::string& text) { return parse_resolution(text, pixels, space); });
    }
    subject.task = table.text(row, task);
    subject.classes = read(classes, sorted_classes);
    subject.hardware = table.text(row, hardware);
    if (subject.task.empty() || subject.classes.empty()) continue;
    const std::size_t first = first_of_task.try_emplace(subject.task, row).first->second;
    if (subjects[first].classes != subject.classes) {
      fail("{}: the task {} has other classes in {}", table.place(row, classes), excerpt(subject.task),
           table.place(first));
    }
  }
  for (Subject& subject : subjects) {  // it is enough for one row of a task to list its classes
    const auto first = first_of_task.find(subject.task);
    if (first != first_of_task.end()) subject.classes = subjects[first->second].classes;
  }
  return subjects;
}

int usual_resolution(const std::vector<Subject>& subjects, const Space& space) {
  std::set<int> stated;
  for (const Subject& subject : subjects) stated.insert(subject.architecture.resolution);
  stated.erase(0);
  return stated.size() == 1 ? *stated.begin() : space.shape().default_resolution;
}

void fill_resolutions(std::vector<Subject>& subjects, int resolution) {
  for (Subject& subject : subjects) {
    if (subject.architecture.resolution == 0) subject.architecture.resolution = resolution;
  }
}

LabelTable::LabelTable(Table source, const Space& space, std::vector<LabelSpec> wanted)
    : table(std::move(source)), subjects(parse_subjects(table, space)), labels(std::move(wanted)) {
  const auto measured = [&](const std::string& name) {
    const auto column = table.find(name);
    return column && std::ranges::any_of(table.cells(*column), [](const auto& cell) { return !cell.empty(); });
  };
  if (labels.empty()) {
    for (const char* name : {"accuracy", "latency_ms"}) {
      if (measured(name)) labels.push_back(default_label(name));
    }
  }
  for (const LabelSpec& label : labels) {
    values.push_back(parse_label(table, label));
    check_contexts(*this, values.size() - 1);
  }
}

void LabelTable::remove_label(const std::string& name) {
  const auto label = std::ranges::find(labels, name, &LabelSpec::name);
  if (label == labels.end()) return;
  values.erase(values.begin() + (label - labels.begin()));
  labels.erase(label);
}

Indices LabelTable::all_rows() const {
  Indices rows(subjects.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

std::map<std::string, std::vector<Observation>> LabelTable::observations(std::size_t label, const Indices& rows) const {
  std::map<std::string, Indices> measured;
  for (const std::size_t row : rows) {
    if (!std::isnan(values[label][row])) measured[subjects[row].context(labels[label].per)].push_back(row);
  }
  std::map<std::string, std::vector<Observation>> result;
  for (const auto& [context, own] : measured) {
    auto& means = result[context];
    for (const std::size_t row : sort_by_architecture(subjects, own)) {
      if (means.empty() || subjects[means.back().row].architecture != subjects[row].architecture)
        means.push_back({row, 0, 0});
      means.back().value += values[label][row];
      ++means.back().repeats;
    }
    for (Observation& observation : means) observation.value /= observation.repeats;
  }
  return result;
}

Table LabelTable::canonical(const Space& space) const {
  Table result = table;
  const auto fill = [&](const std::string& header, const auto& cell) {
    Strings cells;
    for (std::size_t row = 0; row < subjects.size(); ++row) cells.push_back(cell(row));
    const bool blank = std::ranges::all_of(cells, &std::string::empty);
    if (!blank) result.set_column(header, std::move(cells));
  };
  fill("arch", [&](std::size_t row) { return space.format(subjects[row].architecture.ops); });
  fill("classes", [&](std::size_t row) { return subjects[row].classes; });
  fill("resolution", [&](std::size_t row) {
    const int resolution = subjects[row].architecture.resolution;
    return resolution == 0 || !space.has_resolution() ? "" : std::to_string(resolution);
  });
  for (std::size_t label = 0; label < labels.size(); ++label) {
    fill(labels[label].name, [&](std::size_t row) { return format_number(values[label][row]); });
  }
  result.use_keys_as_headers();
  return result;
}

}  // namespace archcast
