#include <algorithm>
#include <map>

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

/// The kernels in the order in which they first ran.
class KernelTimes {
 public:
  void add(const nlohmann::json& event) {
    const std::string name = event.at("name");
    if (name == "model_run") ++run_;
    if (event.at("cat") != "Node" || !name.ends_with(kernel_ending)) return;
    const nlohmann::json& arguments = event.at("args");
    const nlohmann::json inputs = arguments.value("input_type_shape", nlohmann::json::array());
    Strings cells = data::kernel_cells(
        {name.substr(0, name.size() - kernel_ending.size()), arguments.at("op_name"),
         profiled_shapes(arguments, "input_type_shape"), profiled_shapes(arguments, "output_type_shape"),
         graph::ElementType::named(inputs.empty() || inputs.front().empty() ? "" : inputs.front().begin().key())});
    // Kernels that another provider cannot run fall back to the CPU, and are still part of that provider's time.
    if (provider_.empty() || provider_ == "CPUExecutionProvider") provider_ = arguments.value("provider", provider_);
    const auto [entry, added] = positions_.try_emplace(cells, kernels_.size());
    if (added) kernels_.push_back({std::move(cells)});
    // A kernel in a loop runs several times in one run.
    kernels_[entry->second].ms_by_run[run_] += event.at("dur").get<double>() / 1000;
  }

  data::Frame table(const Path& path, bool fastest) const {
    Strings headers = data::kernel_columns();
    headers.insert(headers.end(), {"runtime", "provider", "passes", data::latency_label});
    data::Frame table(headers, path.string(), "kernel");
    for (auto [cells, ms_by_run] : kernels_) {
      if (ms_by_run.size() > 1) ms_by_run.erase(ms_by_run.begin());
      std::vector<double> times;
      for (const auto& entry : ms_by_run) times.push_back(entry.second);
      cells.insert(cells.end(), {"onnxruntime", provider_, std::to_string(times.size()),
                                 format_number(quantile(times, fastest ? 0 : 0.5), 6)});
      table.add_row(std::move(cells));
    }
    return table;
  }

 private:
  struct Timed {
    Strings cells;
    std::map<int, double> ms_by_run;
  };

  std::vector<Timed> kernels_;
  std::map<Strings, std::size_t> positions_;
  std::string provider_;
  int run_ = 0;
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
