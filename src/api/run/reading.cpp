#include "api/run/reading.hpp"

#include "io/importers/hugging_face.hpp"

#include <algorithm>
#include <memory>
#include <string_view>

#include "api/calls.hpp"
#include "api/prediction/curve_ends.hpp"
#include "data/conditions.hpp"
#include "data/descriptions.hpp"
#include "data/label_table.hpp"
#include "data/stated_costs.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"
#include "io/columns.hpp"
#include "io/sources.hpp"
#include "model/distilling.hpp"

namespace archcast::api {

data::Database read_for_run(const io::Inputs& tables, const Json& identity, const model::Predictor& predictor,
                            io::ReadOptions options, const Runner& runner, Siblings siblings) {
  constexpr std::string_view columns = "data.columns.";
  constexpr std::string_view scale = "data.scale.";
  for (const auto& [key, value] : identity.items()) {
    if (key.starts_with(columns) && value.is_string()) options.usual_columns[key.substr(columns.size())] = value;
    if (key.starts_with(scale) && value.is_number())
      options.usual_scale[data::column_key(key.substr(scale.size()))] = value;
  }
  for (const Json& header : identity.value("data.ignore", Json::array())) {
    if (header.is_string()) options.ignored.push_back(header);
  }
  options.variables = space::variable_names(predictor.space->spec());
  // Rows that need no labels can be ONNX files themselves.
  options.networks_first = !options.needs_labels && !predictor.space->has_points();
  data::Database database = io::read_sources(tables, options, runner);
  if (io::is_hugging_face_config(tables.front().path()) && database.space != predictor.space->spec())
    fail("{}: its design is not of the run's space, so only `predict` takes it", tables.front().name());
  if (data::row_count(database) == 0)
    fail("{}: it has no rows{}", tables.front().name(),
         options.variables.empty() ? "" : " with the variables " + listing(options.variables, "and"));
  const bool of_sibling = database.space && model::are_siblings(*database.space, predictor.space->spec());
  if (!of_sibling || siblings == Siblings::refused) io::check_space(database, predictor.space->spec());
  return database;
}

void complete_subjects(const model::Predictor& predictor, const data::Frame& table,
                       std::vector<data::Subject>& subjects) {
  data::fill_unstated(subjects, predictor.usual_numbers);
  data::read_known_features(table, predictor.features.structure->known_names(), subjects);
  data::read_descriptions(table, predictor.task_features.names(), subjects);
  for (std::size_t row = 0; row < subjects.size() && !predictor.task_features.empty(); ++row)
    with_place([&] { return table.place(row); }, [&] { predictor.task_features.check(subjects[row].context); });
  if (predictor.extractor.width == 0) return;

  std::map<std::pair<std::string, std::string>, std::shared_ptr<const data::ClassFeatures>>
      images;  // By table and task.
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    data::Context& context = subjects[row].context;
    if (!context.classes.empty()) continue;
    const auto [entry, added] = images.try_emplace({table.source(row), context.task});
    if (const auto file = added ? io::task_file(table, row, context.task) : std::nullopt)
      entry->second = std::make_shared<data::ClassFeatures>(
          with_place([&] { return table.place(row); }, [&] { return io::read_task_features({*file}); }));
    context.images = entry->second;
  }
}

std::vector<data::Subject> subjects_for(const model::Predictor& predictor, const data::Frame& table) {
  std::vector<data::Subject> subjects = data::parse_subjects(table, *predictor.space);
  complete_subjects(predictor, table, subjects);
  return subjects;
}

data::Dataset dataset_for(const model::Predictor& predictor, const data::Frame& table, const Runner& runner) {
  if (predictor.labels.empty()) fail("{}: this run predicts nothing for architectures", table.name());
  std::vector<data::LabelSpec> labels;
  std::ranges::copy_if(predictor.labels, std::back_inserter(labels),
                       [&](const data::LabelSpec& label) { return table.find(label.name).has_value(); });
  if (labels.empty()) {
    io::refuse_unclear_units(table);
    table.require(predictor.labels.front().name);
  }
  // A run that named no context, and was then adapted to one, knows both.
  const bool knows_blank = std::ranges::any_of(predictor.labels, [&](const data::LabelSpec& label) {
    const auto outputs = predictor.outputs_of(label.name);
    return outputs.size() > 1 && !outputs.front()->any_task && outputs.front()->context.empty();
  });
  data::Dataset dataset =
      data::parse_dataset(table, predictor.space, labels, runner,
                          knows_blank ? data::BlankContexts::allowed : data::BlankContexts::refused);
  for (std::size_t variable = 0; variable < predictor.seen_numbers.size(); ++variable) {
    const auto is_unstated = [&](const data::Subject& subject) {
      return subject.architecture.numbers[variable] == space::unstated;
    };
    if (const auto count = std::ranges::count_if(dataset.subjects, is_unstated);
        count > 0 && predictor.seen_numbers[variable].size() > 1)
      runner.warn("{}: {} {} is assumed for {} with none", table.name(), predictor.space->numbers()[variable].name,
                  predictor.usual_numbers[variable], count_of(count, "row"));
  }
  dataset.features = predictor.features.structure->known_names();
  dataset.task_features = predictor.task_features.names();
  complete_subjects(predictor, table, dataset.subjects);
  return dataset;
}

void keep_whole_trials(const model::Predictor& predictor, data::Frame& table, const Runner& runner) {
  data::drop_partial_trials(table, *predictor.space, predictor.features.structure->known_names(), runner);
  keep_ends_of_curves(predictor, table);
  if (predictor.needs_built_graphs()) data::drop_rows_without_graphs(table, *predictor.space, runner);
}

data::Dataset checked_dataset_for(const model::Predictor& predictor, data::Frame& table, const Runner& runner) {
  keep_whole_trials(predictor, table, runner);

  data::Dataset dataset = dataset_for(predictor, table, runner);
  data::check_conditions(table, dataset, runner);
  data::check_stated_costs(table, dataset.subjects, *predictor.space, runner);
  return dataset;
}

std::vector<space::Architecture> architectures_in(const data::Frame& table, const space::Space& space) {
  auto subjects = data::parse_subjects(table, space);
  data::fill_unstated(subjects, data::usual_numbers(subjects, space));
  std::vector<space::Architecture> architectures;
  architectures.reserve(subjects.size());
  for (data::Subject& subject : subjects) architectures.push_back(std::move(subject.architecture));
  return architectures;
}

}  // namespace archcast::api
