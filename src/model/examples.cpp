#include "model/examples.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <tuple>

#include "data/conditions.hpp"

namespace archcast::model {
namespace {

constexpr std::size_t fewest_labels = 5;

[[noreturn]] void fail_for_too_few(const data::Dataset& dataset, const Output& output, std::size_t count) {
  fail("{}: too few rows: {} has {} to train on once the validation and test rows are set aside, and needs {}",
       dataset.name, output.title(), count_of(count, "distinct label"), fewest_labels);
}

class ExampleGatherer {
 public:
  ExampleGatherer(const data::Dataset& dataset, const Indices& labels, const TasksByLabel& left_aside,
                  Examples& examples)
      : dataset_(dataset), labels_(labels), left_aside_(left_aside), examples_(examples) {}

  /// Training rows make outputs, and validation rows only join them.
  void add(data::Part part, Examples::Set& set) {
    const Indices rows = dataset_.split.rows(part);
    std::map<std::tuple<const space::Architecture&, std::int64_t>, std::size_t> example_of;
    for (const std::size_t label : labels_) {
      const data::LabelSpec& spec = dataset_.labels[label];
      const bool any_task =
          spec.per == data::Per::task && (dataset_.class_features || !examples_.task_features.empty());
      for (const auto& [context, observations] : dataset_.observations(label, rows)) {
        if (left_aside_.contains(label) && left_aside_.at(label).contains(context)) continue;
        const std::size_t output = output_for({spec.name, any_task ? "" : context, any_task}, part);
        examples_.outputs[output].rows += observations.size();
        if (!any_task)
          examples_.outputs[output].conditions =
              data::conditions_for(spec.per, dataset_.subjects[observations.front().row].context);
        set.outputs.resize(examples_.outputs.size());

        const std::int64_t task = any_task ? task_of(observations.front().row) : 0;
        for (const data::Observation& observation : observations) {
          const space::Architecture& architecture = dataset_.subjects[observation.row].architecture;
          const auto [entry, added] = example_of.try_emplace({architecture, task}, set.tasks.size());
          if (added) {
            set.architectures.push_back(architecture);
            set.tasks.push_back(task);
          }
          Examples::Labels& own = set.outputs[output];
          own.examples.push_back(entry->second);
          own.values.push_back(observation.value);
          // An exact copy of a row is no further measurement.
          for (const double repeat : std::set(observation.repeats.begin(), observation.repeats.end()))
            own.measurements.push_back({entry->second, repeat});
          if (observation.repeats.empty()) own.measurements.push_back({entry->second, observation.value});
        }
      }
    }
    set.outputs.resize(examples_.outputs.size());
  }

 private:
  std::size_t output_for(const Output& wanted, data::Part part) {
    auto& outputs = examples_.outputs;
    const auto found = std::ranges::find_if(
        outputs, [&](const Output& known) { return known.label == wanted.label && known.context == wanted.context; });
    if (found != outputs.end()) return found - outputs.begin();
    if (part != data::Part::train) fail_for_too_few(dataset_, wanted, 0);
    outputs.push_back(wanted);
    return outputs.size() - 1;
  }

  std::int64_t task_of(std::size_t row) {
    const data::Context& context = dataset_.subjects[row].context;
    const data::Members members =
        dataset_.class_features ? examples_.catalog.tasks.at(context.task_name()) : data::Members();
    const TaskCode description = examples_.task_features.code(context);
    const auto [entry, added] = task_index_.try_emplace({members, description}, examples_.tasks.size());
    if (added) {
      examples_.tasks.push_back(members);
      examples_.descriptions.push_back(description);
    }
    return entry->second;
  }

  const data::Dataset& dataset_;
  const Indices& labels_;
  const TasksByLabel& left_aside_;
  Examples& examples_;
  std::map<std::pair<data::Members, TaskCode>, std::int64_t> task_index_;
};

/// The catalogue with every task of the dataset, held-out ones too, so that a missing class is found before training.
data::TaskCatalog catalog_with_tasks(const data::Dataset& dataset) {
  const data::TaskCatalog& files = dataset.class_features->catalog;
  data::TaskCatalog catalog = files;
  for (std::size_t label = 0; label < dataset.labels.size(); ++label) {
    if (dataset.labels[label].per != data::Per::task) continue;
    for (const auto& [name, observations] : dataset.observations(label, dataset.all_rows())) {
      const std::size_t row = observations.front().row;
      const std::string& known_as = name.empty() && files.tasks.size() == 1 ? files.tasks.begin()->first : name;
      catalog.tasks[name] = with_place([&] { return dataset.place(row); },
                                       [&] { return files.resolve(known_as, dataset.subjects[row].context.classes); });
    }
  }
  return catalog;
}

}  // namespace

TaskCode Examples::task_code(std::size_t task, const Encoder& encoder, const Runner& runner) const {
  TaskCode code = tasks[task].empty() ? TaskCode() : encoder.encode_task(tasks[task], runner);
  code.insert(code.end(), descriptions[task].begin(), descriptions[task].end());
  return code;
}

Examples gather_examples(const data::Dataset& dataset, const Indices& labels, const TasksByLabel& left_aside,
                         TaskFeatures task_features) {
  Examples examples{.space = dataset.space, .task_features = std::move(task_features)};
  if (dataset.class_features) examples.catalog = catalog_with_tasks(dataset);

  ExampleGatherer gatherer(dataset, labels, left_aside, examples);
  gatherer.add(data::Part::train, examples.train);
  examples.train_tasks = examples.tasks.size();
  for (const std::size_t label : labels) {
    const std::string& name = dataset.labels[label].name;
    if (!left_aside.contains(label) && std::ranges::count(examples.outputs, name, &Output::label) == 0)
      fail_for_too_few(dataset, {name}, 0);
  }
  for (std::size_t index = 0; index < examples.outputs.size(); ++index) {
    const Output& output = examples.outputs[index];
    const Examples::Labels& own = examples.train.outputs[index];
    if (own.values.size() < fewest_labels) fail_for_too_few(dataset, output, own.values.size());
    if (std::ranges::min(own.values) == std::ranges::max(own.values))
      fail("{}: every {} is {}, so there is nothing to learn", dataset.name, output.title(), own.values.front());
  }
  gatherer.add(data::Part::valid, examples.valid);

  // A task that has only its classes for a name needs no entry.
  for (const data::Subject& subject : dataset.subjects) {
    if (subject.context.task.empty()) examples.catalog.tasks.erase(subject.context.classes);
  }
  return examples;
}

}  // namespace archcast::model
