#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/json.hpp"
#include "model/journal.hpp"
#include "model/model_file.hpp"

namespace archcast::api {

/// The files of a run. docs/formats.md describes them.
class RunFolder {
 public:
  /// For reading. Throws a UserError unless the folder holds a run.
  static RunFolder open(const Path& path);
  /// For writing, locked against other processes. `identity` holds the settings and data that make this run what it is.
  /// The folder must be new or empty, or with `resume`, hold a run of the same identity.
  static RunFolder claim(const Path& path, const Json& identity, bool resume);
  /// `run` if it is a file, and otherwise the folder's model file. A folder of the first release has none, and gives
  /// its exports instead: the predictor, the score model or both. Throws a UserError if there is no model.
  static Paths find_model_files(const Path& run);
  /// Throws a UserError if `file` is one that a run folder has of its own.
  static void refuse_own_file(const Path& file);
  static bool is_run(const Path& path) { return std::filesystem::exists(path / "run.json"); }

  const Path& path() const { return path_; }
  const Json& identity() const { return identity_; }
  Path config() const { return path_ / "config.yaml"; }

  Path model_file() const { return path_ / model::model_file_name; }
  Path metrics() const { return path_ / "metrics.json"; }
  Path probes() const { return path_ / "probes.csv"; }
  Path report() const { return path_ / "report.html"; }
  Path exported(const std::string& stage) const { return path_ / (stage + ".pt"); }
  Path checkpoint(const std::string& stage) const;

  /// Writes run.json, unless it is there. This also makes the folder again if it has vanished.
  void mark() const;

  /// Copies what training left in `other`: its config, log and checkpoints.
  void copy_training_from(const RunFolder& other) const;
  /// Removes the model, and all that was written with it.
  void remove_model() const;

  /// Replaces the stage's lines of log.jsonl.
  void write_log(const std::string& stage, const std::vector<model::LogEntry>& entries) const;
  std::map<std::string, std::vector<model::LogEntry>> read_log() const;

 private:
  Path path_;
  Json identity_;
  std::shared_ptr<Lock> lock_;
};

/// Such as `seed is 0 and not 1`, for the first key of `stored` whose value differs in `now`. Blank if there is none.
/// Settings that were not yet known when `stored` was written are at their defaults, so they are not compared.
std::string first_change(const Json& stored, const Json& now);

/// runs/NAME, or runs/NAME-2 and so on if that is taken. With `resume`, the last one that is taken.
Path default_run_path(const std::string& name, bool resume);

}  // namespace archcast::api
