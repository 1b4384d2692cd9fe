#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#define ARCHCAST_API __attribute__((visibility("default")))

/// archcast as a library. Errors are std::runtime_error, and so is a cancellation.
namespace archcast {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot, with an inline one
inline namespace v1 {

/// Where a call computes, and whom it reports to. The functions may be called from any of its threads, one at a time.
struct Runner {
  std::string device = "auto";  ///< auto, cpu, cuda or cuda:N. Only networks use it.
  int threads = 0;              ///< 0 for every core.
  std::function<void(const std::string& message)> on_warning = [](const std::string& message) {
    std::fputs(("warning: " + message + '\n').c_str(), stderr);
  };
  std::function<void(const std::string& stage, std::size_t done, std::size_t total)> on_progress;
  std::function<bool()> cancelled;  ///< It is asked often, and the call stops soon after it turns true.
};

/// An architecture as the models see it. Matrices are in row-major order.
struct Encoding {
  std::string arch;  ///< The canonical string.
  int nodes = 0;
  int operations = 0;
  std::vector<float> node_matrix;  ///< [nodes, operations], one-hot. A skipped node's row is zero.
  std::vector<float> adjacency;    ///< [nodes, nodes], where (i, j) is 1 for an arc from i to j.
};

/// What to predict for, or what a row was measured in. A model that knows only one task or hardware needs neither.
struct Query {
  std::string task;  ///< A name, a feature file, or classes separated by spaces.
  std::string hardware;
  int resolution = 0;  ///< 0 for the one that the architecture states, or else the model's.
};

/// A measured architecture.
struct Row {
  std::string arch;                      ///< In any spelling of the space.
  std::map<std::string, double> labels;  ///< Such as accuracy or latency_ms.
  Query context;
};

struct Dataset {
  std::string space = "ofa-mbv3";  ///< As a config names it. Only fit() reads this.
  std::vector<Row> rows;
};

/// A prediction, and the ends of its 90% interval.
struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// By label, such as accuracy or latency_ms. A label that needs a task or hardware is absent if the query has none.
using Prediction = std::map<std::string, Interval>;

/// A trained predictor. It never changes, so threads may share it.
class ARCHCAST_API Model {
 public:
  /// The same as load(), with only a device for the runner.
  explicit Model(const std::filesystem::path& run, const std::string& device = "auto");
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  std::vector<std::string> labels() const;
  /// These take any spelling of the model's space.
  Encoding encode(const std::string& arch) const;

  std::vector<Prediction> predict(const std::vector<std::string>& archs, const Query& query = {}) const;
  std::vector<Prediction> predict(const std::vector<std::string>& archs, const Query& query,
                                  const Runner& runner) const;

  /// For each architecture, the labels for which it lies outside what the model has seen. predict() gives those wider
  /// intervals, and one warning.
  std::vector<std::set<std::string>> outside(const std::vector<std::string>& archs, const Query& query = {}) const;

  /// Writes a model file, which load() and every command take.
  void save(const std::filesystem::path& file) const;

 private:
  friend struct ModelAccess;
  struct Loaded;
  explicit Model(std::unique_ptr<Loaded> loaded);

  std::unique_ptr<Loaded> loaded_;
};

/// The same type, under the name that the manual uses.
using Predictor = Model;

/// `run` is a model file, a run folder, an export, or "models" for the predictor that comes with archcast.
ARCHCAST_API Predictor load(const std::filesystem::path& run, const Runner& runner = {});

/// Reads a table of any format that the commands read. With no `labels`, it takes accuracy and latency_ms.
ARCHCAST_API Dataset read_dataset(const std::filesystem::path& table, const std::string& space = "ofa-mbv3",
                                  const std::vector<std::string>& labels = {}, const Runner& runner = {});

struct FitOptions {
  std::uint64_t seed = 0;
  bool keep_failed = false;  ///< No label is taken for an accident, such as a time-out.
};

/// Learns every label from all the rows, and calibrates its intervals out of fold.
ARCHCAST_API Predictor fit(const Dataset& dataset, const FitOptions& options = {}, const Runner& runner = {});

struct AdaptOptions {
  std::uint64_t seed = 0;
  bool update = false;  ///< Rows of a hardware or task that is already known replace it. Otherwise they are an error.
};

/// A predictor that also knows the dataset's hardware or tasks, from three rows of each or more.
ARCHCAST_API Predictor adapt(const Predictor& predictor, const Dataset& dataset, const AdaptOptions& options = {},
                             const Runner& runner = {});

/// How well one label is predicted for one task or hardware. A metric that is not defined is NaN.
struct Score {
  std::string label;
  std::string context;
  std::size_t rows = 0;
  double spearman = 0;
  double kendall = 0;
  double rmse = 0;
  double mape = 0;          ///< In percent.
  double coverage = 0;      ///< The share of the rows that lie within their 90% intervals.
  std::size_t outside = 0;  ///< How many of the rows lie outside what the model has seen.
};

/// The scores mean something only for rows that the predictor has not learned from.
ARCHCAST_API std::vector<Score> evaluate(const Predictor& predictor, const Dataset& dataset, const Runner& runner = {});

enum class Direction : std::uint8_t { maximize, minimize };

struct Objective {
  std::string label;  ///< A label, "macs" or "params".
  Direction direction = Direction::maximize;
};

/// The goals are `maximize`, `minimize` and `objectives`, as far as they are set. With several, the results are spread
/// along their front.
struct SearchOptions {
  std::string maximize;
  std::string minimize;
  std::map<std::string, double> limits;  ///< Upper limits on any of those.
  Query context;                         ///< With no resolution, those that were learned from are searched.
  int count = 10;
  std::uint64_t seed = 0;
  bool explore = false;  ///< Results may lie outside what the model has seen.
  std::vector<Objective> objectives;
};

struct Candidate {
  std::string arch;
  int resolution = 0;             ///< 0 in a space that has none.
  Prediction prediction;          ///< It also has the exact "macs" and "params", if the space has layers.
  std::set<std::string> outside;  ///< The labels for which it lies outside what the model has seen.
};

/// The best architectures within the limits, the best first.
ARCHCAST_API std::vector<Candidate> search(const Predictor& predictor, const SearchOptions& options,
                                           const Runner& runner = {});

/// The goals are given as in SearchOptions.
struct OptimizerOptions {
  std::string space = "ofa-mbv3";    ///< As a config names it. With a `start`, it is that model's.
  const Predictor* start = nullptr;  ///< A model to start from. It also predicts the labels that trials do not give.
  std::string maximize;
  std::string minimize;
  std::string pareto;                    ///< A further goal whose direction is known, such as latency_ms.
  std::map<std::string, double> limits;  ///< Upper limits.
  Query context;                         ///< What the trials are of. With no resolution, that is chosen too.
  bool noisy = false;                    ///< Repeats of a trial differ, so one may be asked for again.
  bool explore = false;                  ///< Trials may lie outside what the `start` has seen.
  std::uint64_t seed = 0;
  std::vector<Objective> objectives;
  int steps = 0;    ///< Those of a whole trial, if trials are to report() as they go.
  std::string out;  ///< A folder that keeps the trials. If it has some, the optimiser goes on from them.
};

/// Chooses what to measure, so as to find the best architecture in the fewest trials. Only one thread may use it at a
/// time.
class ARCHCAST_API Optimizer {
 public:
  explicit Optimizer(const OptimizerOptions& options, const Runner& runner = {});
  Optimizer(Optimizer&&) noexcept;
  Optimizer& operator=(Optimizer&&) noexcept;
  ~Optimizer();

  /// Rows with no labels yet. They count as running until they are told. There are fewer if the space runs out.
  std::vector<Row> ask(int count = 1);
  /// The rows need not have been asked for. One with no labels, or with NaN for one, is a failed trial.
  void tell(const std::vector<Row>& rows);
  /// Takes a trial's labels at a step from 1 up, and says whether to go on. Otherwise the trial has ended, and need not
  /// be told.
  bool report(const Row& row, int step);
  /// Has the failed trials asked for again.
  void retry();
  /// The best that was tried and meets the limits, or with several goals the whole front, with the measured labels.
  std::vector<Row> best();
  /// Up to `count` of the best, or of the front.
  std::vector<Row> best(int count);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace v1
}  // namespace archcast
