#include "api/run/folder.hpp"

#include <cmath>

#include <regex>
#include "api/run/rows.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/value.hpp"
#include "core/version.hpp"
#include "space/space.hpp"

namespace archcast::api {
namespace {

namespace fs = std::filesystem;
constexpr const char* format_name = "archcast-run";

/// Whether it names a file or folder of a run that training writes.
bool comes_with_model(const std::string& name) {
  static const std::regex names(
      R"(config\.yaml|log\.jsonl|metrics\.json|(model|supernet)\.safetensors|(predictor|score)\.pt|graphs|split(-\w+)?\.csv|checkpoint(-\w+)?\.pt)");
  return std::regex_match(name, names);
}

/// Earlier releases stored the settings of a space as text.
bool same_setting(const Json& stored, const Json& now) {
  if (stored.is_object() && stored.contains("positions") && now.is_object())
    return stored.get<space::SpaceSpec>() == now.get<space::SpaceSpec>();
  if (stored.is_array() && now.is_array()) return std::ranges::equal(stored, now, same_setting);
  return stored == now || (stored.is_string() && Value::read(stored).json() == now);
}

double number_or_nan(const Json& value) { return value.is_number() ? value.get<double>() : std::nan(""); }

}  // namespace

RunFolder RunFolder::open(const Path& path) {
  const Path file = path / "run.json";
  if (!fs::exists(file)) {
    fail("{}: {}", path.string(),
         fs::exists(path) ? "this is not a run folder: it has no run.json" : "there is no such run or file");
  }
  const Json content = parse_json(read_file(file));
  if (!content.is_object() || content.value("format", Json()) != format_name ||
      !content.value("version", Json()).is_number()) {
    fail("{}: the file is cut short or damaged", file.string());
  }
  check_version(file.string(), "run folder", content["version"].get<long>(), run_version);
  RunFolder folder;
  folder.path_ = path;
  folder.identity_ = content.value("identity", Json::object());
  return folder;
}

RunFolder RunFolder::claim(const Path& path, const Json& identity, bool resume) {
  if (fs::exists(path) && !fs::is_directory(path)) fail("{}: this is a file, and a run needs a folder", path.string());
  check_output(path / "run.json");
  fs::create_directories(path);
  RunFolder folder;
  folder.path_ = path;
  folder.identity_ = identity;
  folder.lock_ = std::make_shared<Lock>(path);
  if (list_folder(path).empty()) {
    folder.mark();
    return folder;
  }
  if (!fs::exists(path / "run.json"))
    fail("{}: this folder holds other files; choose a new or empty one", path.string());
  if (!resume)
    fail("{}: it already holds a run; choose another {}, or add {} to go on with it", path.string(), option_name("out"),
         option_name("resume"));
  if (const std::string change = first_change(open(path).identity(), identity); !change.empty())
    fail("{}: it holds another run, whose {}; choose another {}", path.string(), change, option_name("out"));
  return folder;
}

void RunFolder::mark() const {
  const Json content{
      {"format", format_name}, {"version", run_version}, {"archcast", version()}, {"identity", identity_}};
  if (!is_run(path_)) write_file(path_ / "run.json", dump(content) + '\n');
}

Paths RunFolder::find_model_files(const Path& run) {
  if (fs::is_regular_file(run)) return {run};
  if (is_run(run)) open(run);  // This refuses a folder of a newer version.
  if (fs::exists(run / model::model_file_name)) return {run / model::model_file_name};

  Paths exports;
  for (const char* name : {"predictor.pt", "score.pt"}) {
    if (fs::exists(run / name)) exports.push_back(run / name);
  }
  if (!exports.empty()) return exports;
  if (fs::exists(open(run).metrics())) fail("{}: it has no predictor or score model", run.string());
  fail("{}: it has no model yet; if its training was stopped, finish it with {}", run.string(), option_name("resume"));
}

void RunFolder::refuse_own_file(const Path& file) {
  std::error_code absent;
  const Path real = fs::canonical(file, absent);
  if (absent || !fs::is_regular_file(real)) return;
  for (const Path& entry : {real, real.parent_path()}) {
    const Path folder = entry.parent_path();
    const std::string name = entry.filename().string();
    if (!is_run(folder)) continue;
    const bool of_trials = position({"trials", "trials.csv", "curves.csv", "all-trials.csv", "best.csv"}, name) &&
                           fs::exists(folder / "trials.csv");
    if (of_trials || comes_with_model(name) ||
        position(
            {"run.json", "report.html", "probes.csv", "subnets.csv", "front.csv", "front", "best.onnx", "supernet"},
            name))
      fail("{}: the output would replace one of a run's own files; name another", file.string());
  }
}

Path RunFolder::checkpoint(const std::string& stage) const {
  return path_ / (stage == model::predictor_stage ? "checkpoint.pt" : "checkpoint-" + stage + ".pt");
}

void RunFolder::copy_training_from(const RunFolder& other) const {
  for (const Path& file : list_folder(other.path_)) {
    const std::string name = file.filename().string();
    if (name == "config.yaml" || name == "log.jsonl" || name.starts_with("checkpoint"))
      write_file(path_ / name, read_file(file));
  }
}

void RunFolder::remove_model() const {
  for (const Path& entry : list_folder(path_)) {
    if (comes_with_model(entry.filename().string())) fs::remove_all(entry);
  }
}

void RunFolder::write_log(const std::string& stage, const std::vector<model::LogEntry>& entries) const {
  auto stages = read_log();
  stages[stage] = entries;
  std::string text;
  for (const auto& [name, log] : stages) {
    for (const model::LogEntry& entry : log) {
      const Json line{{"stage", name},
                      {"step", entry.step},
                      {"learning_rate", entry.learning_rate},
                      {"train_loss", entry.train_loss},
                      {"valid_loss", entry.valid_loss}};
      text += dump(line, -1) + '\n';
    }
  }
  write_file(path_ / "log.jsonl", text);
}

std::map<std::string, std::vector<model::LogEntry>> RunFolder::read_log() const {
  std::map<std::string, std::vector<model::LogEntry>> stages;
  const std::string text = fs::exists(path_ / "log.jsonl") ? read_file(path_ / "log.jsonl") : "";
  for (const auto line : core::split(text, '\n')) {
    Json entry = parse_json(line);
    if (!entry.is_object() || !entry["stage"].is_string() || !entry["step"].is_number())
      continue;  // checkpoints hold it too
    stages[entry["stage"]].push_back({entry["step"], number_or_nan(entry["learning_rate"]),
                                      number_or_nan(entry["train_loss"]), number_or_nan(entry["valid_loss"])});
  }
  return stages;
}

std::string first_change(const Json& stored, const Json& now) {
  for (const auto& [key, value] : stored.items()) {
    // Earlier releases also stored the directions that they guessed.
    if (key.ends_with(".better") && !now.contains(key)) continue;
    if (!same_setting(value, now.value(key, Json())))
      return fmt::format("{} is {} and not {}", key, dump(value, -1), dump(now.value(key, Json()), -1));
  }
  return {};
}

Path default_run_path(const std::string& name, bool resume) {
  const auto numbered = [&](int number) {
    return Path("runs") / (number == 1 ? name : fmt::format("{}-{}", name, number));
  };
  int free = 1;
  while (fs::exists(numbered(free))) ++free;
  return numbered(resume ? std::max(1, free - 1) : free);
}

}  // namespace archcast::api
