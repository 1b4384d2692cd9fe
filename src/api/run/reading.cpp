#include "api/run/saved_run.hpp"

#include <algorithm>
#include <memory>
#include <string_view>

#include "api/backend.hpp"
#include "api/calls.hpp"
#include "api/run/graphs.hpp"
#include "data/conditions.hpp"
#include "data/label_table.hpp"
#include "data/stated_costs.hpp"
#include "data/trials.hpp"
#include "data/variable_columns.hpp"
#include "io/columns.hpp"
#include "io/csv.hpp"
#include "io/sources.hpp"
#include "model/distilling.hpp"
#include "model/export_metadata.hpp"

namespace archcast::api {
namespace {

std::string profile_split_name(data::Level level) { return fmt::format("split-{}.csv", data::table_of(level).name); }

void read_profile_split(const RunFolder& folder, data::Dataset& dataset) {
  data::Database database;
  dataset.measurement_split.by = folder.identity().value("profile_held_out_by", "");
  for (const data::Level level : data::levels) {
    const Path file = folder.path() / profile_split_name(level);
    if (!std::filesystem::exists(file)) continue;
    const data::Frame& table = database.*data::table_of(level).table = io::read_csv(file, {"split"});
    std::ranges::copy(data::parse_parts(table), std::back_inserter(dataset.measurement_split.parts));
  }
  dataset.measurements = data::Profile(std::move(database)).rows;
}

}  // namespace

SavedRun SavedRun::load(const Path& run, const Runner& runner) {
  SavedRun saved{Run::load(run, runner)};
  if (!RunFolder::is_run(run)) return saved;
  saved.read_rows(saved.folder.emplace(RunFolder::open(run)), runner);
  return saved;
}

void SavedRun::read_rows(const RunFolder& source, const Runner& runner) {
  dataset = data::Dataset{.space = predictor.space};
  if (std::filesystem::exists(source.split())) {
    data::Frame table = io::read_csv(source.split(), {"split"});
    if (!predictor.space->has_points()) use_kept_graphs(table);
    // The run was trained on its own column of resolutions, whatever other columns say.
    const Strings features = predictor.features.structure->known_names();
    for (std::size_t column = table.keys().size(); column-- > 0;) {
      const std::string& key = table.keys()[column];
      if (key != space::resolution_variable && !position(features, key) &&
          (space::names_resolution(key) || space::names_width(key)))
        table.remove_column(column);
    }
    dataset = dataset_for(predictor, table, runner);
    dataset->split = {identity.value("held_out_by", ""), data::parse_parts(table)};
  }
  read_profile_split(source, *dataset);
}

std::vector<space::Architecture> SavedRun::score_test_rows() const {
  if (!folder || !std::filesystem::exists(folder->score_split())) return {};
  const data::Frame table = io::read_csv(folder->score_split(), {"split"});
  return architectures_in(table.select(data::Split{.parts = data::parse_parts(table)}.rows(data::Part::test)),
                          *predictor.space);
}

void save_models(const RunFolder& folder, const model::Predictor& predictor) {
  const auto save_export = [&](const char* stage, const model::Predictor& part) {
    if (const neural::Backend* backend = find_backend(); backend != nullptr && model::has_torchscript_form(part)) {
      write_file(folder.exported(stage), backend->torchscript_export(part));
    } else {
      std::filesystem::remove(folder.exported(stage));  // It would be of an earlier model.
    }
  };
  write_file(folder.model_file(), model::store_model(predictor).serialise());
  if (!predictor.outputs.empty()) save_export(model::predictor_stage, model::without_score_model(predictor));
  if (predictor.score_model) save_export(model::score_stage, model::only_score_model(predictor));
}

std::map<std::string, std::string> format_profile_split(const data::Profile& profile, const data::Split& split) {
  std::map<std::string, std::string> files;
  std::ptrdiff_t first = 0;
  for (const data::Level level : data::levels) {
    const auto end = first + static_cast<std::ptrdiff_t>(profile.table(level).rows());
    if (end == first) continue;
    data::Frame table = data::canonical_profile(profile.table(level), level,
                                                {profile.rows.begin() + first, profile.rows.begin() + end});
    data::set_parts(table, {split.parts.begin() + first, split.parts.begin() + end});
    files[profile_split_name(level)] = io::format_csv(table);
    first = end;
  }
  return files;
}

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
  if (data::row_count(database) == 0) fail("{}: it has no rows", tables.front().name());
  const bool of_sibling = database.space && model::are_siblings(*database.space, predictor.space->spec());
  if (!of_sibling || siblings == Siblings::refused) io::check_space(database, predictor.space->spec());
  return database;
}

void complete_subjects(const model::Predictor& predictor, const data::Frame& table,
                       std::vector<data::Subject>& subjects) {
  data::fill_unstated(subjects, predictor.usual_numbers);
  data::read_known_features(table, predictor.features.structure->known_names(), subjects);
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
  complete_subjects(predictor, table, dataset.subjects);
  return dataset;
}

void drop_partial_trials(const model::Predictor& predictor, data::Frame& table, const Runner& runner) {
  data::drop_partial_trials(table, *predictor.space, predictor.features.structure->known_names(), runner);
}

data::Dataset checked_dataset_for(const model::Predictor& predictor, data::Frame& table, const Runner& runner) {
  drop_partial_trials(predictor, table, runner);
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
