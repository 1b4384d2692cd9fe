#include <algorithm>
#include <map>

#include <deque>
#include <span>
#include "core/error.hpp"
#include "core/json.hpp"
#include "data/label_spec.hpp"
#include "data/operator_table.hpp"
#include "io/importers/profilers.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

constexpr std::string_view kernel_ending = "_kernel_time";

/// Each entry of the list maps a tensor's element type to its sizes.
std::vector<graph::Shape> profiled_shapes(const nlohmann::json& arguments, const char* key) {
  std::vector<graph::Shape> shapes;
  for (const nlohmann::json& entry : arguments.value(key, nlohmann::json::array())) {
    if (entry.empty()) continue;
    graph::Shape& shape = shapes.emplace_back();
    for (const nlohmann::json& size : entry.front())
      shape.push_back(size.is_number_integer() ? size.get<std::int64_t>() : -1);
  }
  return shapes;
}

/// The kernels of one run, in the order in which they first ran.
struct ProfiledRun {
  std::vector<Strings> kernels;  ///< Their cells.
  std::map<Strings, double> ms;  ///< A kernel in a loop runs several times, and this has the sum.
};

class KernelTimes {
 public:
  void add(const nlohmann::json& event) {
    const std::string name = event.at("name");
    if (name == "model_run") runs_.emplace_back();
    if (event.at("cat") == "Kernel") add_device_time(event);
    if (event.at("cat") != "Node" || !name.ends_with(kernel_ending)) return;
    const nlohmann::json& arguments = event.at("args");
    // These last as long as the kernels of their bodies, which have events of their own.
    if (position({"If", "Loop", "Scan"}, arguments.at("op_name").get<std::string>())) return;
    const nlohmann::json inputs = arguments.value("input_type_shape", nlohmann::json::array());
    const Strings cells = data::kernel_cells(
        {name.substr(0, name.size() - kernel_ending.size()), arguments.at("op_name"),
         profiled_shapes(arguments, "input_type_shape"), profiled_shapes(arguments, "output_type_shape"),
         graph::ElementType::named(inputs.empty() || inputs.front().empty() ? "" : inputs.front().begin().key())});
    const std::string provider = arguments.value("provider", provider_);
    // Kernels that another provider cannot run fall back to the CPU, and are still part of that provider's time.
    if (provider_.empty() || provider_ == "CPUExecutionProvider") provider_ = provider;
    const auto [entry, added] = runs_.back().ms.try_emplace(cells);
    if (added) runs_.back().kernels.push_back(cells);
    if (!is_gpu(provider)) entry->second += event.at("dur").get<double>() / 1000;
    latest_[name] = latest_[""] = &entry->second;
  }

  data::Frame table(const Path& path, bool fastest) const {
    if (is_gpu(provider_) && !has_device_times_)
      fail(
          "{}: on a GPU these events last only for each launch. The kernels' own times need a build of ONNX Runtime "
          "with --enable_cuda_profiling",
          path.string());
    // Runs with the same kernels at the same sizes are repeats.
    std::map<std::vector<Strings>, std::size_t> positions;
    std::vector<std::vector<const ProfiledRun*>> calls;
    for (const ProfiledRun& run : runs_) {
      if (run.kernels.empty()) continue;
      const std::size_t at = positions.try_emplace(run.kernels, calls.size()).first->second;
      (at < calls.size() ? calls[at] : calls.emplace_back()).push_back(&run);
    }
    Strings headers = data::kernel_columns();
    headers.insert(headers.end(), {"runtime", "provider", "passes", data::latency_label});
    if (calls.size() > 1) headers.emplace_back(data::call_column);
    data::Frame table(headers, path.string(), "kernel");
    for (std::size_t call = 0; call < calls.size(); ++call) {
      // The first run at each size is slow.
      const auto runs = std::span(calls[call]).subspan(calls[call].size() > 1 ? 1 : 0);
      for (Strings cells : runs.front()->kernels) {
        std::vector<double> times;
        for (const ProfiledRun* run : runs) times.push_back(run->ms.at(cells));
        cells.insert(cells.end(), {"onnxruntime", provider_, std::to_string(times.size()),
                                   format_number(quantile(times, fastest ? 0 : 0.5), 6), std::to_string(call + 1)});
        table.add_row(cells);
      }
    }
    return table;
  }

 private:
  static bool is_gpu(const std::string& provider) {
    return provider == "CUDAExecutionProvider" || provider == "TensorrtExecutionProvider";
  }

  /// It follows the event of the node that launched it.
  void add_device_time(const nlohmann::json& event) {
    const auto node = latest_.find(event.value("args", nlohmann::json::object()).value("parent_name", ""));
    if (node == latest_.end()) return;
    *node->second += event.at("dur").get<double>() / 1000;
    has_device_times_ = true;
  }

  std::deque<ProfiledRun> runs_ = std::deque<ProfiledRun>(1);
  std::map<std::string, double*> latest_;  ///< The time of the last event of each name. A blank name stands for any.
  std::string provider_;
  bool has_device_times_ = false;
};

}  // namespace

bool is_onnxruntime_profile(const Path& path) {
  const std::string start = peek_text(path).substr(0, 2000);
  return start.starts_with('[') && start.find("\"cat\"") != std::string::npos &&
         start.find("\"dur\"") != std::string::npos;
}

data::Frame parse_onnxruntime_profile(const Path& path, bool fastest) {
  const std::string text = read_source_text(path);
  KernelTimes times;
  std::size_t count = 0;
  try {
    for (const nlohmann::json& event :
         with_place([&] { return path.string(); }, [&] { return parse_sorted_json(text); })) {
      ++count;
      times.add(event);
    }
  } catch (const nlohmann::json::exception&) {
    fail("{}, event {}: it is not as ONNX Runtime's profiler writes them, with cat, name, dur and args", path.string(),
         count);
  }
  data::Frame table = times.table(path, fastest);
  if (table.empty()) fail("{}: it has no kernel times; run the model before the profiling ends", path.string());
  return table;
}

data::Database read_onnxruntime_profile(const Path& path) {
  data::Database database{.operators = parse_onnxruntime_profile(path)};
  const data::Frame& table = database.operators;
  if (std::ranges::all_of(table.texts(table.require("passes")),
                          [](const std::string& passes) { return passes == "1"; }))
    database.warnings.push_back(fmt::format(
        "{}: it has fewer than three runs, and the first is slow; profile more for steady times", path.string()));
  name_profile(database.operators, path);
  return database;
}

void name_profile(data::Frame& table, const Path& path) {
  const Path folder = std::filesystem::canonical(std::filesystem::absolute(path).parent_path());
  const std::string name = path.filename().string();
  std::string network = name.substr(0, name.find('.'));
  // The longest start wins, so that resnet_v2_profile.json is of resnet_v2.onnx and not of resnet.onnx.
  for (auto end = name.find_first_of("._-"); end != std::string::npos; end = name.find_first_of("._-", end + 1)) {
    if (std::filesystem::is_regular_file(folder / (name.substr(0, end) + ".onnx")))
      network = name.substr(0, end) + ".onnx";
  }
  table.fill_column("network", network);
  table.fill_column("hardware", folder.filename().string());
}

}  // namespace archcast::io
