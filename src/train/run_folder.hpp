#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "core/json.hpp"
#include "train/options.hpp"

namespace archcast {

/// The files of a run. docs/formats.md describes them.
class RunFolder {
 public:
  /// For reading. Throws a UserError unless the folder holds a run.
  static RunFolder open(const Path& path);
  /// For writing, locked against other processes. `identity` holds the settings and data that make this run what it is.
  /// The folder must be new or empty, or with `resume`, hold a run of the same identity.
  static RunFolder claim(const Path& path, const Json& identity, bool resume);
  /// `run` if it is a file, else the export of that name in the folder, which may hold only exports.
  static Path find_export(const Path& run, const std::string& name = "predictor");

  /// The same for the predictor and the score model, as far as there are any. Throws a UserError if there is neither.
  static Paths find_exports(const Path& run);

  const Path& path() const { return path_; }
  const Json& identity() const { return identity_; }
  Path config() const { return path_ / "config.yaml"; }
  Path split() const { return path_ / "split.csv"; }
  Path metrics() const { return path_ / "metrics.json"; }
  Path report() const { return path_ / "report.html"; }
  Path exported(const std::string& stage) const { return path_ / (stage + ".pt"); }
  Path checkpoint(const std::string& stage) const;

  /// Copies what training left in `other`: its score model too, but not its identity, predictor, architectures, metrics
  /// and report.
  void copy_training_from(const RunFolder& other) const;

  /// Replaces the stage's lines of log.jsonl.
  void write_log(const std::string& stage, const std::vector<LogEntry>& entries) const;
  std::map<std::string, std::vector<LogEntry>> read_log() const;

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

}  // namespace archcast
