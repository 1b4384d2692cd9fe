#include "data/split.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_set>

#include "core/error.hpp"
#include "data/context.hpp"
#include "data/dataset.hpp"

namespace archcast::data {
namespace {

std::size_t amount(double size, std::size_t total) {
  return size < 1 ? std::max<std::size_t>(size > 0 ? 1 : 0, std::lround(size * total)) : static_cast<std::size_t>(size);
}

Strings shuffled_names(const Strings& names, std::uint64_t seed) {
  Strings result = names;
  std::ranges::sort(result);
  result.erase(std::ranges::unique(result).begin(), result.end());
  Rng(seed).shuffle(result);
  return result;
}

std::vector<Part> hold_out(const Strings& groups, const SplitOptions& options, std::uint64_t seed) {
  Strings names = shuffled_names(groups, mix_seed(seed, 1));
  if (options.held_out.empty()) {
    const std::size_t size = amount(options.train > 0 ? options.train : options.test, names.size());
    if (size > names.size() || (options.train == 0 && size == names.size())) {
      fail("too few rows: split.{} asks for {} of the {} in the table", options.train > 0 ? "train" : "test", size,
           count_of(names.size(), "group"));
    }
    names.resize(options.train > 0 ? names.size() - size : size);
  } else {
    for (const auto& name : options.held_out) {
      if (!position(names, name))
        fail("split.held_out names {}, which no row has{}", excerpt(name), did_you_mean(name, names));
    }
    names = options.held_out;
  }
  const std::unordered_set<std::string> test(names.begin(), names.end());
  std::vector<Part> parts;
  for (const auto& group : groups) parts.push_back(test.contains(group) ? Part::test : Part::train);
  return parts;
}

/// Holds out classes, and learns only from tasks with none of them. The test tasks are those with most. Tasks share
/// classes, so classes are held out until 2.5 times the test's size is touched, and the rest of those go unused.
std::vector<Part> hold_out_classes(const Strings& task_classes, const SplitOptions& options, std::uint64_t seed) {
  Strings tasks = shuffled_names(task_classes, mix_seed(seed, 1));
  std::map<std::string, Indices> tasks_with;
  std::vector<double> sizes;
  Strings classes;
  for (const auto& task : tasks) {
    const Strings members = words(task);
    for (const auto& name : members) tasks_with[name].push_back(sizes.size());
    classes.insert(classes.end(), members.begin(), members.end());
    sizes.push_back(members.size());
  }
  const std::size_t wanted = amount(options.test, tasks.size());
  std::map<std::size_t, double> unseen;  // for each task touched, the share of its classes
  const auto enough = [&] {
    const auto whole = std::ranges::count_if(unseen, [](const auto& task) { return task.second > 0.9999; });
    return whole >= wanted || unseen.size() >= std::min(2.5 * wanted, (wanted + tasks.size()) / 2.0);
  };
  for (const auto& name : options.held_out.empty() ? shuffled_names(classes, mix_seed(seed, 3)) : options.held_out) {
    if (options.held_out.empty() && enough()) break;
    if (!tasks_with.contains(name)) fail("split.held_out names the class {}, which no task has", excerpt(name));
    for (const std::size_t task : tasks_with[name]) unseen[task] += 1 / sizes[task];
  }
  std::vector<std::pair<std::size_t, double>> ranked(unseen.begin(), unseen.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& task) { return task.second; });
  std::map<std::string, Part> part_of;
  for (const auto& task : tasks) part_of[task] = Part::train;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
    part_of[tasks[ranked[rank].first]] = rank < wanted ? Part::test : Part::unused;
  }
  std::vector<Part> parts;
  for (const auto& task : task_classes) parts.push_back(part_of[task]);
  return parts;
}

template <typename Name>
Strings name_each(const Dataset& data, const Name& name) {
  Strings names;
  for (const Subject& subject : data.subjects) names.push_back(name(subject));
  return names;
}

Strings column_groups(const Frame& table, const std::string& header) {
  const std::size_t column = table.require(header);
  const auto blank = position(table.texts(column), "");
  if (blank) fail("{}: it is blank, and the split is by this column", table.place(*blank, column));
  return table.texts(column);
}

/// Keeps the rows whose group and architecture are in the same part. Rows with no task go by architecture alone.
void cross_with_architectures(const Dataset& data, const Strings& architectures, const SplitOptions& options,
                              std::uint64_t seed, Split& split) {
  const SplitOptions shares{.test = options.test < 1 ? options.test : 0.2,
                            .valid = options.valid < 1 ? options.valid : 0.15};
  const auto parts = split_groups(architectures, architectures, shares, mix_seed(seed, 4));
  const bool of_tasks = split.by == "task" || split.by == "class";
  for (std::size_t row = 0; row < parts.size(); ++row) {
    Part& part = split.parts[row];
    if (of_tasks && data.subjects[row].context.task_name().empty()) part = parts[row];
    if (part != parts[row]) part = Part::unused;
  }
  split.by += " and architecture";
}

/// A split that the user gave, by a column or outright, can test on what it trained on.
void warn_of_overlap(const Dataset& data, const Split& split, const Runner& runner) {
  const auto subject_of = [&](std::size_t row) -> const Subject& { return data.subjects[row]; };
  Indices learned = split.learned();
  std::ranges::sort(learned, {}, subject_of);
  Indices shared = split.rows(Part::test);
  std::erase_if(shared, [&](std::size_t row) {
    return !std::ranges::binary_search(learned, data.subjects[row], {}, subject_of);
  });
  if (shared.empty()) return;
  runner.warn(
      "{}: this test row repeats one that is learned from ({} in all), so the held-out figures flatter the model",
      data.place(shared.front()), count_of(shared.size(), "such row"));
}

}  // namespace

Indices Split::rows(Part part) const {
  Indices result;
  for (std::size_t row = 0; row < parts.size(); ++row) {
    if (parts[row] == part) result.push_back(row);
  }
  return result;
}

Indices Split::learned() const {
  Indices result;
  std::ranges::merge(rows(Part::train), rows(Part::valid), std::back_inserter(result));
  return result;
}

std::vector<Part> split_groups(const Strings& groups, const Strings& valid_groups, const SplitOptions& options,
                               std::uint64_t seed, std::vector<Part> fixed) {
  std::vector<Part> parts = fixed.empty() ? hold_out(groups, options, seed) : std::move(fixed);
  if (std::ranges::count(parts, Part::valid) > 0) return parts;
  Strings names;
  for (const std::size_t row : Split{.parts = parts}.rows(Part::train)) names.push_back(valid_groups[row]);
  names = shuffled_names(names, mix_seed(seed, 2));
  names.resize(std::min(amount(options.valid, names.size()), names.size() / 2));
  const std::unordered_set<std::string> valid(names.begin(), names.end());
  for (std::size_t row = 0; row < parts.size(); ++row) {
    if (parts[row] == Part::train && valid.contains(valid_groups[row])) parts[row] = Part::valid;
  }
  return parts;
}

Split split_subjects(const Dataset& dataset, const Frame& table, const SplitOptions& options, std::uint64_t seed,
                     const Runner& runner) {
  const Strings architectures =
      name_each(dataset, [&](const Subject& subject) { return split_identity(*dataset.space, subject.architecture); });
  // A task is its classes, whatever it is called. Rows with no task, such as latencies, go by architecture.
  const bool by_name = !options.held_out.empty() && column_key(options.by) != "class";
  Strings tasks = name_each(dataset, [&](const Subject& subject) {
    return subject.context.classes.empty() || by_name ? subject.context.task_name() : subject.context.classes;
  });
  std::set<std::string> distinct(tasks.begin(), tasks.end());
  distinct.erase("");
  constexpr std::size_t fewest_tasks = 10;  // with fewer, holding some out would leave too little to learn from
  const bool many_tasks = (dataset.class_features || !dataset.task_features.empty()) && distinct.size() >= fewest_tasks;
  for (std::size_t row = 0; row < tasks.size(); ++row) {
    if (tasks[row].empty()) tasks[row] = architectures[row];
  }

  Split split{.by = column_key(options.by)};
  if (split.by == "auto") split.by = table.find("split") ? "table" : (many_tasks ? "task" : "row");
  if (split.by == "arch") split.by = "row";
  const Strings& usual = many_tasks && split.by != "row" ? tasks : architectures;
  if (split.by == "table") {
    split.parts = split_groups({}, usual, options, seed, parse_parts(table));
  } else if (split.by == "row") {
    if (!options.held_out.empty()) fail("split.held_out needs split.by to name a column");
    split.parts = split_groups(architectures, usual, options, seed);
  } else if (split.by == "class") {
    table.require("classes");
    const Strings classes = name_each(dataset, [](const Subject& subject) { return subject.context.classes; });
    split.parts = split_groups({}, usual, options, seed, hold_out_classes(classes, options, seed));
  } else if (split.by == "task" && !distinct.empty()) {
    split.parts = split_groups(tasks, usual, options, seed);
  } else {
    // Validation rows of unseen hardware could not be predicted, so they are drawn as for a row split.
    split.parts = split_groups(column_groups(table, split.by), usual, options, seed);
  }
  if (options.unseen_archs && split.by != "row") cross_with_architectures(dataset, architectures, options, seed, split);
  if (split.by != "row") warn_of_overlap(dataset, split, runner);
  return split;
}

Part parse_part(const std::string& text) {
  static const std::map<std::string, Part> spellings{
      {"train", Part::train},      {"training", Part::train}, {"valid", Part::valid},  {"val", Part::valid},
      {"validation", Part::valid}, {"test", Part::test},      {"testing", Part::test}, {"unused", Part::unused}};
  const auto part = spellings.find(lower(text));
  if (part == spellings.end()) fail("{} is not train, valid or test", excerpt(text));
  return part->second;
}

std::vector<Part> parse_parts(const Frame& table) {
  const std::size_t column = table.require("split");
  std::vector<Part> parts;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    parts.push_back(
        with_place([&] { return table.place(row, column); }, [&] { return parse_part(table.text(row, column)); }));
  }
  return parts;
}

void set_parts(Frame& table, const std::vector<Part>& parts) {
  Strings cells;
  for (const Part part : parts) cells.emplace_back(part_names[static_cast<int>(part)]);
  table.set_column("split", cells);
}

}  // namespace archcast::data
