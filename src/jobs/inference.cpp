#include "jobs/inference.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/log.hpp"
#include "io/sources.hpp"

namespace archcast {
namespace {

std::optional<Path> if_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? std::optional(path) : std::nullopt;
}

std::string noun(Context per) { return std::string(context_names[static_cast<int>(per)]); }

}  // namespace

std::optional<Path> task_file(const Table& table, std::size_t row, const std::string& task) {
  if (!position({".h5", ".hdf5", ".pt"}, extension(task))) return std::nullopt;
  return if_file(Path(table.source(row)).parent_path() / task);
}

Inference::Inference(Predictor& predictor, const Table& table, const std::vector<Subject>& subjects,
                     ContextChoice choice)
    : predictor_(predictor), info_(predictor.info()), table_(table), subjects_(subjects), choice_(std::move(choice)) {
  check_choice();
}

std::string Inference::known_contexts(const LabelSpec& label) const {
  Strings names;
  for (const int head : info_.heads_of(label.name)) {
    if (info_.heads[head].takes_task) return "a feature file, or the name or classes of a task";
    names.push_back(info_.heads[head].context.empty() ? "one with no name" : info_.heads[head].context);
  }
  return listing(names);
}

void Inference::check_choice() const {
  for (const auto& [per, name] : {std::pair(Context::task, choice_.task), {Context::hardware, choice_.hardware}}) {
    const auto label = std::ranges::find(info_.labels, per, &LabelSpec::per);
    if (name.empty()) continue;
    if (label == info_.labels.end()) fail("--{0} {1}: no label of this run depends on the {0}", noun(per), name);
    if (std::ranges::none_of(info_.heads, [&](const HeadInfo& head) {
          return head.context == name || (head.takes_task && per == Context::task);
        })) {
      fail("--{0} {1}: unknown {0}; this run knows {2}", noun(per), name, known_contexts(*label));
    }
  }
}

void Inference::warn_of_resolutions() const {
  if (info_.least_resolution == 0) return;
  const auto outside = [&](const Subject& subject) {
    return subject.architecture.resolution < info_.least_resolution ||
           subject.architecture.resolution > info_.most_resolution;
  };
  const auto first = std::ranges::find_if(subjects_, outside);
  if (first == subjects_.end()) return;
  warn("{}: resolution {} lies outside the {} to {} that were learned from ({})",
       table_.place(first - subjects_.begin()), first->architecture.resolution, info_.least_resolution,
       info_.most_resolution, count_of(std::ranges::count_if(subjects_, outside), "such row"));
}

const std::string& Inference::context(const LabelSpec& label, std::size_t row) const {
  const std::string& chosen = label.per == Context::task ? choice_.task : choice_.hardware;
  return label.per == Context::none || chosen.empty() ? subjects_[row].context(label.per) : chosen;
}

int Inference::head_for(const LabelSpec& label, std::size_t row) {
  const std::string& name = context(label, row);
  const auto [entry, added] = heads_.try_emplace({label.name, name}, name.empty() ? none : unknown);
  if (!added) return entry->second;
  const std::vector<int> heads = info_.heads_of(label.name);
  const HeadInfo& first = info_.heads[heads.front()];
  const bool only_task = info_.catalog.tasks.size() == 1;
  for (const int head : heads) {
    const HeadInfo& known = info_.heads[head];
    if (!known.takes_task && (known.context == name || (heads.size() == 1 && name.empty())))
      return entry->second = head;
  }
  if (first.takes_task) return entry->second = name.empty() && !only_task ? none : heads.front();
  if (heads.size() == 1 && first.context.empty()) {
    warn("{0}: this run's {1} was learned with no {2} named, and is given for the {2} {3} too", table_.place(row),
         label.name, noun(label.per), excerpt(name));
    entry->second = heads.front();
  }
  return entry->second;
}

Predictor::TaskId Inference::task_for(std::size_t row) {
  const bool chosen = !choice_.task.empty();
  std::string name = chosen ? choice_.task : subjects_[row].task;
  std::string classes = chosen ? "" : subjects_[row].classes;
  const auto [entry, added] = tasks_.try_emplace({name, classes});
  if (!added) return entry->second;
  return entry->second = with_place([&] { return chosen ? "--task " + choice_.task : table_.place(row); },
                                    [&] {
                                      if (name.empty() && info_.catalog.tasks.size() == 1)
                                        name = info_.catalog.tasks.begin()->first;
                                      if (const auto file = chosen ? if_file(name) : task_file(table_, row, name);
                                          file && classes.empty()) {
                                        const ClassFeatures features = read_task_features({*file});
                                        info_.extractor.check_same(features.extractor, file->string());
                                        features.catalog.resolve(features.catalog.tasks.begin()->first, "");
                                        return predictor_.encode_task(features);
                                      }
                                      if (chosen && !info_.catalog.tasks.contains(name) && words(name).size() > 1)
                                        classes = name;
                                      return predictor_.encode_task(info_.catalog.resolve(name, classes));
                                    });
}

std::vector<std::vector<Estimate>> Inference::run(const Indices& rows, const std::vector<int>& heads) {
  const bool with_tasks = std::ranges::any_of(heads, [&](int head) { return info_.heads[head].takes_task; });
  std::vector<Architecture> architectures;
  std::vector<Predictor::TaskId> tasks;
  for (const std::size_t row : rows) {
    architectures.push_back(subjects_[row].architecture);
    if (with_tasks) tasks.push_back(task_for(row));
  }
  return predictor_.predict(architectures, tasks, heads);
}

std::vector<std::vector<Estimate>> Inference::predict_all() {
  warn_of_resolutions();
  const auto& labels = info_.labels;
  if (labels.empty()) fail("{}: this run predicts nothing for architectures", table_.name());
  std::map<std::vector<int>, Indices> groups;  // rows that need the same heads go through the network together
  std::vector<std::size_t> missing(labels.size());
  std::vector<int> heads(labels.size());
  for (std::size_t row = 0; row < subjects_.size(); ++row) {
    std::ranges::transform(labels, heads.begin(), [&](const LabelSpec& label) { return head_for(label, row); });
    const bool empty = std::ranges::max(heads) < 0;
    for (std::size_t at = 0; at < labels.size(); ++at) {
      const LabelSpec& label = labels[at];
      // Another label's head can know a hardware that this one's don't.
      if (heads[at] == unknown && std::ranges::count(info_.heads, context(label, row), &HeadInfo::context) == 0) {
        fail("{}: unknown {} {}; this run knows {}", table_.place(row), noun(label.per), excerpt(context(label, row)),
             known_contexts(label));
      }
      if (empty)
        fail("{0}: {1} needs a {2}; give --{2} or a \"{2}\" column: {3}", table_.place(row), label.name,
             noun(label.per), known_contexts(label));
      if (heads[at] < 0) ++missing[at];
    }
    groups[heads].push_back(row);
  }

  std::vector<std::vector<Estimate>> result(labels.size(), std::vector<Estimate>(subjects_.size()));
  for (const auto& [wanted, rows] : groups) {
    std::vector<int> present = wanted;
    std::erase_if(present, [](int head) { return head < 0; });
    const auto estimates = run(rows, present);
    for (std::size_t label = 0, next = 0; label < labels.size(); ++label) {
      if (wanted[label] < 0) continue;
      for (std::size_t at = 0; at < rows.size(); ++at) result[label][rows[at]] = estimates[next][at];
      ++next;
    }
  }
  for (std::size_t at = 0; at < labels.size(); ++at) {
    if (missing[at] == 0) continue;
    warn("{0} is left blank in {1} with no {2} for it; --{2} takes {3}", labels[at].name, count_of(missing[at], "row"),
         noun(labels[at].per), known_contexts(labels[at]));
  }
  return result;
}

std::pair<int, Predictor::TaskId> Inference::route(Predictor& predictor, const LabelSpec& label,
                                                   const ContextChoice& choice) {
  Table table({"arch"}, "the search", "row");
  table.add_row({});
  const std::vector<Subject> subjects(1);
  Inference inference(
      predictor, table, subjects,
      {label.per == Context::task ? choice.task : "", label.per == Context::hardware ? choice.hardware : ""});
  const int head = inference.head_for(label, 0);
  if (head < 0)
    fail("{0} needs a {1} that it was learned for; --{1} takes {2}", label.name, noun(label.per),
         inference.known_contexts(label));
  return {head, predictor.info().heads[head].takes_task ? inference.task_for(0) : Predictor::no_task};
}

std::vector<Estimate> Inference::predict_rows(const LabelSpec& label, const Indices& rows) {
  std::map<int, Indices> groups;  // of positions in `rows`
  for (std::size_t at = 0; at < rows.size(); ++at) groups[head_for(label, rows[at])].push_back(at);
  std::vector<Estimate> result(rows.size());
  for (const auto& [head, positions] : groups) {
    Indices group;
    for (const std::size_t at : positions) group.push_back(rows[at]);
    if (head == none)
      fail("{}: {} needs a {}: {}", table_.place(group.front()), label.name, noun(label.per), known_contexts(label));
    if (head == unknown) {
      warn("{0}: the {1} {2} was not learned from, so its {3} is taken to be the mean over the known {1} ({4})",
           table_.place(group.front()), noun(label.per), excerpt(context(label, group.front())), label.name,
           count_of(group.size(), "such row"));
    }
    const auto estimates = run(group, head == unknown ? info_.heads_of(label.name) : std::vector{head});
    for (std::size_t at = 0; at < group.size(); ++at) {
      Estimate mean{0, INFINITY, -INFINITY};
      for (const auto& of_head : estimates) {
        mean = {mean.value + (of_head[at].value / estimates.size()), std::min(mean.low, of_head[at].low),
                std::max(mean.high, of_head[at].high)};
      }
      result[positions[at]] = mean;
    }
  }
  return result;
}

}  // namespace archcast
