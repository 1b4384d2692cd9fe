#include "api/run/memory_run.hpp"

#include "api/config/draft.hpp"
#include "api/run/graphs.hpp"
#include "api/training/training.hpp"
#include "io/csv.hpp"
#include "io/settings.hpp"
#include "model/adapt.hpp"

namespace archcast::api {
namespace {

constexpr const char* unsaved_name = "the model";

/// What stands in for a config: no held-out rows, and a guess at whatever of the space and labels is not given.
Strings usual_settings(const FitRequest& request) {
  Strings settings{"split.test=0"};
  io::Settings given({}, request.overrides);
  if (given.has("space") || request.table.empty()) return settings;

  Strings labels = given.members("data.labels");
  if (labels.empty()) given.read("data.labels", labels);
  io::ReadOptions read;
  for (const std::string& name : given.members("data.columns")) given.read("data.columns." + name, read.columns[name]);
  given.read("data.ignore", read.ignored);
  Strings shapes;
  given.read("data.input_shape", shapes);
  read.input_shapes = join(shapes, " ");
  // Known features are neither variables nor labels.
  Strings features;
  given.read("data.features", features);
  read.ignored.insert(read.ignored.end(), features.begin(), features.end());
  const auto [database, draft] = draft_config(request.table, read, labels);
  if (database.labels.empty())
    fail("{}: it lists no architectures; layers and profiles go in the setting data.layers", request.table.name());
  for (const std::string_view remark : split(trim(draft.remarks), '\n')) {
    if (!remark.empty()) request.runner.note("{}", remark);
  }
  if (database.labels.find("arch") && !draft.space.starts_with('\n'))
    request.runner.note("Taken for the space: {}", trim(draft.space.substr(0, draft.space.rfind(" #"))));
  settings.push_back("space=" + draft.space);
  if (!draft.labels.empty()) settings.push_back("data=\n" + draft.labels);
  return settings;
}

RunFolder write_rows(const MemoryRun& run, const Path& path) {
  RunFolder folder = RunFolder::claim(path, run.identity, false);
  for (const auto& [name, text] : run.row_files) write_file(path / name, text);
  return folder;
}

}  // namespace

MemoryRun MemoryRun::load(const Path& path, const Runner& runner) {
  MemoryRun run{Run::load(path, runner)};
  for (const Path& file : RunFolder::is_run(path) ? list_folder(path) : Paths()) {
    const Path entry = file.filename();
    if (entry.string().starts_with("split")) run.row_files[entry] = read_file(file);
    for (const Path& graph : entry == graphs_folder ? list_folder(file) : Paths())
      run.row_files[entry / graph.filename()] = read_file(graph);
  }
  return run;
}

MemoryRun MemoryRun::fit(const FitRequest& request) {
  Strings overrides = request.config.empty() ? usual_settings(request) : Strings();
  overrides.insert(overrides.end(), request.overrides.begin(), request.overrides.end());
  PreparedRun prepared = prepare_run(request.config, overrides, request.runner, request.table);
  if (!prepared.config.supernet.images.empty()) fail("a supernet is trained only by the command `archcast train`");

  model::Journal none;
  model::Predictor predictor = train_and_judge(prepared, none, request.runner).predictor;
  for (const std::string& warning : predictor.quality_warnings()) request.runner.warn("{}", warning);
  return {{std::move(predictor), unsaved_name, prepared.identity}, std::move(prepared.files)};
}

MemoryRun MemoryRun::adapt(const AdaptRequest& request) const {
  const AdaptInput input(*this, request);
  model::Adaptation adaptation =
      model::adapt(input.predictor, input.dataset, {request.update, request.seed}, request.runner);
  for (const model::AddedContext& added : adaptation.added) request.runner.note("{}", describe_added(added));

  MemoryRun adapted{{std::move(adaptation.predictor), unsaved_name}};
  if (!input.of_sibling) std::tie(adapted.identity, adapted.row_files) = std::tie(identity, row_files);
  adapted.identity["adapted to"].push_back(request.table.path().filename().string());
  const auto earlier = adapted.row_files.find(split_name);
  const bool has_rows = earlier != adapted.row_files.end();
  for (auto& [file, text] :
       input.row_files(has_rows ? io::parse_csv(earlier->second, split_name, {"split"}) : data::Frame()))
    adapted.row_files[file] = std::move(text);
  return adapted;
}

MemoryRun MemoryRun::unsaved() const { return {{predictor, unsaved_name, identity}, row_files}; }

SavedRun MemoryRun::with_rows(const Runner& runner) const {
  SavedRun run{*this};
  if (row_files.empty()) return run;
  // The rows of ONNX models name their graphs by path, so they are read from a folder. Training has warned of them
  // already.
  const TemporaryFolder scratch;
  run.read_rows(write_rows(*this, scratch.path()), {.threads = runner.threads});
  return run;
}

void MemoryRun::save(const Path& path) const {
  if (position({".pt", ".pth", ".pkl", ".onnx"}, extension(path)))
    fail("{}: a model is saved as .safetensors or as a folder; `archcast export` makes TorchScript of either",
         path.string());
  const std::string model_file = model::store_model(predictor).serialise();
  if (extension(path) == ".safetensors") {
    check_output(path);
    return write_file(path, model_file);
  }
  write_folder_atomically(path,
                          [&](const Path& folder) { write_file(write_rows(*this, folder).model_file(), model_file); });
}

}  // namespace archcast::api
