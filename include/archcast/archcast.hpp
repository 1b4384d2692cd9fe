#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

/// archcast as a library. Errors are std::runtime_error, with the message that the program would print.
namespace archcast {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot, with an inline one
inline namespace v1 {

/// An architecture as the models see it. Matrices are in row-major order.
struct Encoding {
  std::string arch;  ///< The canonical string.
  int nodes = 0;
  int operations = 0;
  std::vector<float> node_matrix;  ///< [nodes, operations], one-hot. A skipped node's row is zero.
  std::vector<float> adjacency;    ///< [nodes, nodes], where (i, j) is 1 for an arc from i to j.
};

/// What to predict for. A run that knows only one task or hardware needs neither.
struct Query {
  std::string task;  ///< A name, a feature file, or classes separated by spaces.
  std::string hardware;
  int resolution = 0;  ///< 0 for the one that the architecture states, or else the run's.
};

/// A prediction, and the ends of its 90% interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// By label, such as accuracy or latency_ms. A label that needs a task or hardware is absent if the query has none.
using Prediction = std::map<std::string, Interval>;

/// A trained predictor. One thread may use it at a time.
class __attribute__((visibility("default"))) Model {
 public:
  /// `run` is a run folder, an export, or "models" for the predictor that comes with archcast. `device` is auto, cpu,
  /// cuda or cuda:N.
  explicit Model(const std::filesystem::path& run, const std::string& device = "auto");
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  std::vector<std::string> labels() const;
  /// Both take any spelling of the run's space.
  Encoding encode(const std::string& arch) const;
  std::vector<Prediction> predict(const std::vector<std::string>& archs, const Query& query = {});

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace v1
}  // namespace archcast
