#include <algorithm>
#include <numeric>
#include <set>

#include "api/backend.hpp"
#include "api/config/config.hpp"
#include "cli/commands/measure.hpp"
#include "cli/commands/output_table.hpp"
#include "cli/signals.hpp"
#include "core/error.hpp"
#include "data/dataset.hpp"
#include "data/frequencies.hpp"
#include "data/label_table.hpp"
#include "io/csv.hpp"
#include "measure/shard.hpp"

namespace archcast::cli {
namespace {

struct Tasks {
  Strings names;
  Strings classes;  ///< Of each, separated by spaces.
  std::vector<data::Members> members;

  void add(std::string name, data::Members task, const Strings& all) {
    std::ranges::sort(task);
    Strings own;
    for (const int member : task) own.push_back(all[member]);
    std::ranges::sort(own);
    names.push_back(std::move(name));
    classes.push_back(join(own, " "));
    members.push_back(std::move(task));
  }
};

Tasks listed_tasks(const Path& file, const Strings& classes) {
  const data::Frame table = io::read_csv(file, {"classes"});
  const std::size_t listed = table.require("classes");
  Tasks tasks;
  std::map<std::string, data::Members> named;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto place = [&] { return table.place(row, listed); };
    if (words(table.text(row, listed)).size() < 2)
      fail("{}: a task needs two classes or more, separated by spaces", place());
    const data::Members task =
        with_place(place, [&] { return data::TaskCatalog{classes}.resolve("", table.text(row, listed)); });
    std::string name = table.text(row, table.find("task"));
    if (name.empty()) name = fmt::format("task{:03}", row + 1);
    const auto [known, added] = named.emplace(name, task);
    if (added) tasks.add(name, task, classes);
    if (known->second != task) fail("{}: the task {} has other classes in an earlier row", place(), excerpt(name));
  }
  if (tasks.names.empty()) fail("{}: it lists no tasks", file.string());
  return tasks;
}

/// With classes set apart, the tasks that use them are in proportion to their number.
Tasks sampled_tasks(const AccuracyOptions& options, const Strings& classes) {
  data::Members pool(classes.size());
  std::iota(pool.begin(), pool.end(), 0);
  Tasks tasks;
  if (options.tasks == 0) tasks.add("all", pool, classes);
  const auto [least, most] = options.ways;
  if (least < 2 || most < least)
    fail("--classes {},{}: a task has from 2 classes up, and the least comes first", least, most);
  Rng rng(mix_seed(options.seed, 1));
  rng.shuffle(pool);
  const auto border = pool.end() - std::min<std::ptrdiff_t>(options.apart, std::ssize(pool));
  const int mixed = static_cast<int>(options.tasks * (border - pool.begin()) / std::ssize(pool));
  std::set<data::Members> seen;
  for (long draw = 0; tasks.names.size() < options.tasks; ++draw) {
    const bool apart = tasks.names.size() >= mixed;
    data::Members task = apart ? data::Members(border, pool.end()) : data::Members(pool.begin(), border);
    if (task.size() < least || draw > 100L * options.tasks) {
      fail("--tasks {}: {} give too few tasks of {} to {} classes; change --classes", options.tasks,
           count_of(task.size(), "class"), least, most);
    }
    rng.shuffle(task);
    task.resize(least + rng.below(std::min<std::size_t>(most, task.size()) - least + 1));
    std::ranges::sort(task);
    if (seen.insert(task).second)
      tasks.add(fmt::format("{}{:03}", apart ? "apart" : "task", tasks.names.size() + 1), task, classes);
  }
  return tasks;
}

Indices tasks_for(const space::Architecture& subnet, int resolution, const Tasks& tasks,
                  const AccuracyOptions& options) {
  Indices chosen(tasks.names.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  if (options.tasks_each == 0 || options.tasks_each >= chosen.size()) return chosen;
  Rng(mix_seed(options.seed, data::fingerprint_of(subnet.choices) + resolution)).shuffle(chosen);
  chosen.resize(options.tasks_each);
  std::ranges::sort(chosen);
  return chosen;
}

/// The pairs of subnet and task that the output has. Throws a UserError if they were scored in another way.
std::set<std::pair<space::Architecture, std::size_t>> scored_before(const data::Frame& rows, const space::Space& space,
                                                                    const Tasks& tasks, const std::string& scorer) {
  std::set<std::pair<space::Architecture, std::size_t>> scored;
  if (rows.empty()) return scored;
  const auto subjects = data::parse_subjects(rows, space);
  const auto column = rows.find("scorer");
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const auto task = position(tasks.names, subjects[row].context.task);
    if (!task) continue;
    if (tasks.classes[*task] != subjects[row].context.classes)
      fail("{}: the task {} has other classes there; name another output", rows.place(row),
           excerpt(subjects[row].context.task));
    if (rows.text(row, column) != scorer)
      fail("{}: it was scored with another supernet, other images or other settings; name another output",
           rows.place(row));
    scored.emplace(subjects[row].architecture, *task);
  }
  return scored;
}

}  // namespace

Outcome measure_accuracy(const AccuracyOptions& options) {
  const measure::Shard shard = measure::Shard::choose(options.shard);
  check_output(shard.output(options.out), {options.table.path(), options.task_table, options.scoring.supernet});
  const auto scorer = api::require_backend("scoring subnets")
                          .open_supernet(options.scoring, api::choose_space(options)->spec(), options.runner);
  const space::Space& space = scorer->space();
  api::Selection selection = options;
  if (selection.resolutions.empty()) selection.resolutions = scorer->resolutions();
  const auto all = api::choose_architectures(selection, space, options.seed);
  const Tasks tasks = options.task_table.empty() ? sampled_tasks(options, scorer->classes())
                                                 : listed_tasks(options.task_table, scorer->classes());
  Strings headers{"arch", "resolution", "space", "task", "classes", "scorer", "accuracy"};
  if (options.halves) headers.insert(headers.end(), {"half1", "half2"});
  OutputTable output(shard.output(options.out), &data::Database::labels, headers);

  // Images are kept at one size and shrunk from it, so that size must not depend on the shard.
  int side = 0;
  for (const int resolution : selection.resolutions) side = std::max(side, resolution);
  for (const space::Architecture& architecture : all) side = std::max(side, space.resolution(architecture.numbers));
  scorer->load(tasks.members, side);
  const std::string fingerprint = scorer->fingerprint();
  const auto scored = scored_before(output.rows(), space, tasks, fingerprint);

  const StopGuard guard;
  auto subnets = shard.of(all);
  if (scorer->resolutions().empty()) std::ranges::stable_sort(subnets, std::greater(), &space::Architecture::numbers);
  Progress progress(options.runner, "scoring subnets", subnets.size());
  data::Frame rows(headers);
  Stopwatch unsaved;
  std::size_t measured = 0;
  for (const space::Architecture& subnet : subnets) {
    if (stop_requested()) break;
    std::vector<neural::TaskScore> scores;
    for (const std::size_t task : tasks_for(subnet, space.resolution(subnet.numbers), tasks, options)) {
      if (scored.contains({subnet, task})) continue;
      if (scores.empty()) scores = scorer->score(subnet);
      Strings cells{space.format(subnet.choices),
                    std::to_string(space.resolution(subnet.numbers)),
                    space.name(),
                    tasks.names[task],
                    tasks.classes[task],
                    fingerprint,
                    format_number(scores[task].accuracy, 5),
                    format_number(scores[task].halves[0], 4),
                    format_number(scores[task].halves[1], 4)};
      cells.resize(headers.size());
      rows.add_row(cells);
    }
    measured += scores.empty() ? 0 : 1;
    progress.advance();
    if (unsaved.seconds() < 30) continue;
    output.save(std::exchange(rows, data::Frame(headers)));
    unsaved = {};
  }
  output.save(rows);
  std::string text = fmt::format("Scored {} on {}, in {}", count_of(measured, "new subnet"),
                                 count_of(tasks.names.size(), "task"), output.path().string());
  if (stop_requested()) throw Interrupted(fmt::format("stopped. {}; the same command scores the rest", text));
  if (measured < subnets.size()) text += fmt::format(", which had {} already", subnets.size() - measured);
  return {text + ".\n",
          {{"out", output.path().string()},
           {"measured", measured},
           {"known", subnets.size() - measured},
           {"tasks", tasks.names.size()}}};
}

}  // namespace archcast::cli
