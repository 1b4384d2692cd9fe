#include "api/run/run.hpp"

#include "space/network_space.hpp"

#include "api/backend.hpp"
#include "api/run/reading.hpp"
#include "model/export_metadata.hpp"
#include "model/model_file.hpp"

namespace archcast::api {

namespace {

Run load_run(const Path& path, bool with_rows, const Runner& runner) {
  const bool is_folder = RunFolder::is_run(path);
  Run run{load_predictor(path, runner), path, is_folder ? RunFolder::open(path).identity() : Json::object()};
  if (is_folder && (with_rows || run.predictor.needs_built_graphs())) {
    run.rows = RunRows::read(path);
    run.rows.give_graphs_to(*run.predictor.space);
    run.keep_used_columns();  // Earlier releases stored every column.
  }
  run.use_network(runner);
  return run;
}

}  // namespace

Run Run::load_model(const Path& path, const Runner& runner) { return load_run(path, false, runner); }

Run Run::load(const Path& path, const Runner& runner) { return load_run(path, true, runner); }

void Run::use_network(const Runner& runner) {
  if (!predictor.space->has_points()) return;
  predictor = predictor.in_space(
      with_place([&] { return name.string(); }, [&] { return space::with_network(predictor.space, runner); }));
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
  rows.keep_used_columns(*predictor.space, predictor.labels, predictor.feature_columns());
}

void Run::require_outputs() const {
  if (predictor.outputs.empty())
    fail("{}: it has only a score model, since its config's `models` does not list predictor", name.string());
}

}  // namespace archcast::api
