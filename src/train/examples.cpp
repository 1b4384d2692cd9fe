#include "train/examples.hpp"

#include <algorithm>
#include <set>

#include "core/error.hpp"

namespace archcast {
namespace {

class Gatherer {
 public:
  Gatherer(const LabelTable& data, Examples& examples) : data_(data), examples_(examples) {}

  /// Training rows make heads, and validation rows only join them.
  void add(const Indices& rows, Examples::Set& set, bool make_heads) {
    std::map<std::pair<Architecture, std::int64_t>, std::int64_t> example_of;
    auto& heads = examples_.info.heads;
    for (std::size_t label = 0; label < data_.labels.size(); ++label) {
      const LabelSpec& spec = data_.labels[label];
      const bool takes_task = spec.per == Context::task && examples_.info.extractor.width > 0;
      for (const auto& [context, observations] : data_.observations(label, rows)) {
        const HeadInfo wanted{spec.name, takes_task ? "" : context, takes_task};
        const std::size_t head =
            std::ranges::find_if(
                heads,
                [&](const HeadInfo& known) { return known.label == wanted.label && known.context == wanted.context; }) -
            heads.begin();
        if (head == heads.size() && !make_heads) too_few(wanted, 0);
        if (head == heads.size()) heads.push_back(wanted);
        set.heads.resize(heads.size());
        heads[head].rows += observations.size();
        const std::int64_t task = takes_task ? task_of(observations.front().row) : 0;
        for (const Observation& observation : observations) {
          const Architecture& architecture = data_.subjects[observation.row].architecture;
          const auto [entry, added] = example_of.try_emplace({architecture, task}, set.tasks.size());
          if (added) {
            set.architectures.push_back(architecture);
            set.tasks.push_back(task);
          }
          set.heads[head].examples.push_back(entry->second);
          set.heads[head].values.push_back(observation.value);
        }
      }
    }
    set.heads.resize(heads.size());
  }

  void check(const HeadInfo& head, const std::vector<double>& values) const {
    if (values.size() < fewest) too_few(head, values.size());
    if (std::ranges::min(values) == std::ranges::max(values)) {
      fail("{}: every {} is {}, so there is nothing to learn", data_.table.name(), title(head), values.front());
    }
  }

  [[noreturn]] void too_few(const HeadInfo& head, std::size_t count) const {
    fail("{}: too few rows: {} has {} to train on once the validation and test rows are set aside, and needs {}",
         data_.table.name(), title(head), count_of(count, "distinct label"), fewest);
  }

 private:
  static constexpr std::size_t fewest = 5;

  static std::string title(const HeadInfo& head) {
    return head.context.empty() ? head.label : fmt::format("{} on {}", head.label, excerpt(head.context));
  }

  std::int64_t task_of(std::size_t row) {
    const Members members = examples_.info.catalog.tasks.at(data_.subjects[row].task_name());
    const auto [entry, added] = task_index_.try_emplace(members, examples_.tasks.size());
    if (added) examples_.tasks.push_back(members);
    return entry->second;
  }

  const LabelTable& data_;
  Examples& examples_;
  std::map<Members, std::int64_t> task_index_;
};

/// Adds every task of the table to the catalogue, held-out ones too, so that a missing class is found before training.
void name_tasks(const LabelTable& data, TaskCatalog& catalog) {
  const TaskCatalog files = catalog;
  std::map<std::string, Members> named;
  for (std::size_t label = 0; label < data.labels.size(); ++label) {
    if (data.labels[label].per != Context::task) continue;
    for (const auto& [name, observations] : data.observations(label, data.all_rows())) {
      const std::size_t row = observations.front().row;
      const bool only_file = name.empty() && files.tasks.size() == 1;
      named[name] = with_place(
          [&] { return data.table.place(row); },
          [&] { return files.resolve(only_file ? files.tasks.begin()->first : name, data.subjects[row].classes); });
    }
  }
  for (auto& [name, members] : named) catalog.tasks[name] = std::move(members);
}

}  // namespace

Examples gather_examples(const LabelTable& data, const Split& split, const Space& space,
                         const std::optional<ClassFeatures>& features) {
  Examples examples{{.space = space.spec(), .labels = data.labels}};
  PredictorInfo& info = examples.info;
  if (features) {
    info.extractor = features->extractor;
    info.catalog = features->catalog;
    name_tasks(data, info.catalog);
  }
  Gatherer gatherer(data, examples);
  gatherer.add(split.rows(Part::train), examples.train, true);
  examples.train_tasks = examples.tasks.size();
  for (const LabelSpec& label : data.labels) {
    if (info.heads_of(label.name).empty()) gatherer.too_few({label.name}, 0);
  }
  for (std::size_t head = 0; head < info.heads.size(); ++head)
    gatherer.check(info.heads[head], examples.train.heads[head].values);
  gatherer.add(split.rows(Part::valid), examples.valid, false);

  // A task that has only its classes for a name needs no entry.
  for (const Subject& subject : data.subjects) {
    if (subject.task.empty()) info.catalog.tasks.erase(subject.classes);
  }
  std::set<int> resolutions;
  for (const std::size_t row : split.learned()) resolutions.insert(data.subjects[row].architecture.resolution);
  info.resolutions.assign(resolutions.begin(), resolutions.end());
  info.least_resolution = *resolutions.begin();
  info.most_resolution = *resolutions.rbegin();
  info.resolution = resolutions.size() == 1 ? info.least_resolution : space.shape().default_resolution;
  return examples;
}

}  // namespace archcast
