#include "model/routing.hpp"

#include <algorithm>
#include <set>

#include "data/conditions.hpp"

namespace archcast::model {

namespace {

data::Setup setup_of(const Output& output) { return data::Setup::parse(output.context, output.conditions); }

/// The output of that name, or the one that was measured under the wanted conditions. If the hardware or task has only
/// one output, that is given whatever its conditions.
const Output* match_by_name(const std::vector<const Output*>& outputs, const std::string& name,
                            const std::string& conditions) {
  const data::Setup wanted = data::Setup::parse(name, conditions);
  std::vector<const Output*> related;
  std::set<std::string> names;
  for (const Output* output : outputs) {
    names.insert(setup_of(*output).name);
    if (!output->any_task && setup_of(*output).name == wanted.name) related.push_back(output);
  }
  if (wanted.name.empty() && names.size() == 1 && !outputs.front()->any_task) related = outputs;

  const auto exact = std::ranges::find(related, name, &Output::context);
  std::vector<const Output*> fitting;
  std::ranges::copy_if(related, std::back_inserter(fitting),
                       [&](const Output* output) { return !setup_of(*output).first_conflict(wanted); });
  if (fitting.size() == 1) return fitting.front();
  if (exact != related.end()) return *exact;
  return related.size() == 1 ? related.front() : nullptr;
}

}  // namespace

const Output* Router::search(const data::LabelSpec& label, const data::Context& context, Input input) const {
  const std::string& name = context.name(label.per);
  const auto outputs = predictor_.outputs_of(label.name, input);
  if (const Output* output = match_by_name(outputs, name, context.conditions)) return output;
  // A task may be known by its classes, which tables sort.
  Strings classes = words(name);
  std::ranges::sort(classes);
  for (const Output* output : outputs) {
    if (label.per == data::Per::task && classes.size() > 1 && output->context == join(classes, " ")) return output;
  }
  if (outputs.empty()) return nullptr;
  const Output* described = predictor_.described_output(label.name);
  if (described != nullptr && predictor_.task_features.describes(context)) return described;

  const Output* first = outputs.front();
  const Output* shared = predictor_.shared_output(label.name);
  // One feature file counts as one task, but rows may have made many of its classes. Then there is a shared output.
  const bool has_only_one_task = predictor_.catalog.tasks.size() == 1 && shared == nullptr;
  if (first->any_task && (!name.empty() || has_only_one_task)) return first;
  if (shared != nullptr && name.empty() && !shared->source_only) {
    runner_.warn(
        "no task is named, so {} is the ranking that all tasks share, at the level of a typical one; {} takes {}",
        label.name, option_name("task"), known_contexts(label, input));
    return shared;
  }
  if (first->any_task) return nullptr;
  if (outputs.size() > 1 || !first->context.empty()) return nullptr;
  runner_.warn("this run's {0} was learned with no {1} named, and is given for the {1} {2} too", label.name,
               data::noun_of(label.per), excerpt(name));
  return first;
}

const Output* Router::find(const data::LabelSpec& label, const data::Context& context, Input input) {
  const std::string& name = context.name(label.per);
  const auto known = outputs_.find(std::tie(label.name, name, context.conditions, input));
  if (known != outputs_.end()) return known->second;
  return outputs_[{label.name, name, context.conditions, input}] = search(label, context, input);
}

const Output& Router::require(const data::LabelSpec& label, const data::Context& context, Input input) {
  if (const Output* output = find(label, context, input)) return *output;
  const std::string noun = data::noun_of(label.per);
  if (const std::string& name = context.name(label.per); !name.empty())
    fail("unknown {} {}; this run knows {}", noun, excerpt(name), known_contexts(label, input));
  fail("{} needs a {} that it was learned for; {} takes {}", label.name, noun, option_name(noun),
       known_contexts(label, input));
}

const TaskCode& Router::task_code(const data::Context& context) {
  if (const auto known = codes_.find(context); known != codes_.end()) return known->second;
  TaskCode code = predictor_.extractor.width > 0 ? image_code(context) : TaskCode();
  std::ranges::copy(predictor_.task_features.code(context), std::back_inserter(code));
  return codes_[context] = std::move(code);
}

TaskCode Router::image_code(const data::Context& context) const {
  const Encoder& encoder = *predictor_.features.encoder;
  if (context.images) {
    predictor_.extractor.check_same(context.images->extractor, context.task);
    if (context.images->size() < 2) fail("a task needs two classes or more");
    return encoder.encode_task(*context.images, runner_);
  }
  const data::TaskCatalog& catalog = predictor_.catalog;
  const std::string& name =
      context.task.empty() && catalog.tasks.size() == 1 ? catalog.tasks.begin()->first : context.task;
  // A task whose name has spaces in it is not a list of classes.
  const data::Members members =
      catalog.resolve(name, context.classes == name && catalog.tasks.contains(name) ? "" : context.classes);
  return encoder.encode_task(members, runner_);
}

data::Context Router::context_of(const data::Measurement& row) const {
  return {.hardware = knows(row.device(), Input::layers) ? row.device() : row.hardware};
}

bool Router::knows(const std::string& name, Input input) const {
  return std::ranges::any_of(predictor_.outputs, [&](const Output& output) {
    return (output.context == name || setup_of(output).name == name) && output.regressor->takes(input);
  });
}

bool Router::has_conditions(const data::LabelSpec& label, const std::string& name) const {
  return !name.empty() && std::ranges::any_of(predictor_.outputs_of(label.name), [&](const Output* output) {
    return output->context != name && setup_of(*output).name == name;
  });
}

std::string Router::known_contexts(const data::LabelSpec& label, Input input) const {
  const bool takes_descriptions = predictor_.described_output(label.name) != nullptr;
  Strings names;
  for (const Output* output : predictor_.outputs_of(label.name, input)) {
    if (output->any_task && predictor_.extractor.width > 0)
      return "a folder of images, a feature file, or the name or classes of a task";
    if (output->any_task) return "the name of a task, or a description such as " + predictor_.task_features.example();
    const auto& described = predictor_.task_features.tasks;
    if (const auto own = described.find(output->context);
        takes_descriptions && own != described.end() && data::spell_description(own->second) == own->first)
      continue;
    names.push_back(output->context.empty() ? "one with no name" : output->context);
  }
  if (!takes_descriptions) return listing(names);
  return fmt::format("{}a description such as {}", names.empty() ? "" : listing(names) + "; or ",
                     predictor_.task_features.example());
}

void check_chosen_context(const Predictor& predictor, const data::Context& chosen) {
  const Runner silent;
  const Router router(predictor, silent);
  for (const data::Per per : {data::Per::task, data::Per::hardware}) {
    const std::string& name = chosen.name(per);
    if (name.empty()) continue;
    const auto label = std::ranges::find(predictor.labels, per, &data::LabelSpec::per);
    if (label == predictor.labels.end())
      fail("{} {}: no label of this run depends on the {}", option_name(data::noun_of(per)), name, data::noun_of(per));
    const bool serves_any = per == data::Per::task && std::ranges::any_of(predictor.outputs, &Output::any_task);
    if (!serves_any && !router.knows(name, Input::architectures))
      fail("{} {}: unknown {}; this run knows {}", option_name(data::noun_of(per)), name, data::noun_of(per),
           router.known_contexts(*label));
  }
}

}  // namespace archcast::model
