#include "api/run/run.hpp"

#include "api/backend.hpp"
#include "api/run/reading.hpp"
#include "model/export_metadata.hpp"
#include "model/model_file.hpp"

namespace archcast::api {

Run Run::load_model(const Path& path, const Runner& runner) {
  return {load_predictor(path, runner), path,
          RunFolder::is_run(path) ? RunFolder::open(path).identity() : Json::object()};
}

Run Run::load(const Path& path, const Runner& runner) {
  Run run = load_model(path, runner);
  if (RunFolder::is_run(path)) run.rows = RunRows::read(path);
  run.keep_used_columns();  // Earlier releases stored every column.
  return run;
}

void Run::save(const Path& path) const {
  if (position({".pt", ".pth", ".pkl", ".onnx"}, extension(path)))
    fail("{}: a model is saved as .safetensors or as a folder; `archcast export` makes TorchScript of either",
         path.string());
  const std::string model_file = model::store_model(predictor).serialise();
  if (extension(path) == ".safetensors") {
    check_output(path);
    RunFolder::refuse_own_file(path);
    return write_file(path, model_file);
  }
  write_folder_atomically(path, [&](const Path& folder) {
    write_file(RunFolder::claim(folder, identity, false).model_file(), model_file);
    rows.write(folder);
  });
}

void Run::write_models(const RunFolder& folder) const {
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

std::optional<data::Dataset> Run::dataset(const Runner& runner) const {
  if (rows.empty()) return std::nullopt;
  data::Dataset dataset{.space = predictor.space};
  if (const data::Frame table = rows.architectures(); !table.empty()) {
    // Training has warned of these rows already.
    SilentObserver observer(runner);
    dataset = dataset_for(predictor, table, {.threads = runner.threads, .observer = &observer});
    dataset.split = {identity.value("held_out_by", ""), data::parse_parts(table)};
  }
  data::Database profile = rows.profile();
  dataset.measurement_split.by = identity.value("profile_held_out_by", "");
  for (const data::Level level : data::levels) {
    const data::Frame& table = profile.*data::table_of(level).table;
    if (!table.empty())
      std::ranges::copy(data::parse_parts(table), std::back_inserter(dataset.measurement_split.parts));
  }
  dataset.measurements = data::Profile(std::move(profile)).rows;
  return dataset;
}

std::vector<space::Architecture> Run::score_test_rows() const {
  const data::Frame table = rows.score_architectures();
  if (table.empty()) return {};
  return architectures_in(table.select(data::Split{.parts = data::parse_parts(table)}.rows(data::Part::test)),
                          *predictor.space);
}

void Run::keep_used_columns() {
  rows.keep_used_columns(*predictor.space, predictor.labels, predictor.features.structure->known_names());
}

void Run::require_outputs() const {
  if (predictor.outputs.empty())
    fail("{}: it has only a score model, since its config's `models` does not list predictor", name.string());
}

}  // namespace archcast::api
