#include <algorithm>
#include <atomic>
#include <cmath>
#include <thread>

#include "core/json.hpp"
#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "data/layer_table.hpp"
#include "io/importers/profiles.hpp"
#include "io/importers/records.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

namespace fs = std::filesystem;

/// Records are the files that end in .json or, like some of the published ones, in no extension of letters.
bool may_be_record(const Path& file) {
  const std::string ending = extension(file);
  const std::string name = file.filename().string();
  const bool bare = ending.empty() || ending.find_first_not_of(".abcdefghijklmnopqrstuvwxyz") != std::string::npos;
  return !name.starts_with('.') &&
         (ending == ".json" || (bare && name != "LICENSE" && name != "README" && ending != ".h5" && ending != ".hdf5"));
}

/// Stops when `use` returns false.
void walk(const Path& path, const std::function<bool(const Path&)>& use) {
  if (!fs::is_directory(path)) {
    if (may_be_record(path)) use(path);
    return;
  }
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied);
       entry != decltype(entry)(); ++entry) {
    if (entry->path().filename().string().starts_with('.')) entry.disable_recursion_pending();
    if (entry->is_regular_file() && may_be_record(entry->path()) && !use(entry->path())) return;
  }
}

/// What became of one file.
struct Result {
  Cells cells;
  std::string left_out;
  std::string error;
};

class Record {
 public:
  explicit Record(const Path& file) : file_(fs::absolute(file).lexically_normal()) {
    std::string bytes = read_file(file, limits::record_bytes + 1);
    if (bytes.size() > limits::record_bytes) fail("a record may have {} bytes at most", limits::record_bytes);
    if (std::ranges::count(bytes, ':') > limits::json_keys) fail("it has over {} keys", limits::json_keys);
    json_ = parse_json(bytes);
    if (json_.is_discarded()) json_ = parse_literal(decode_text(std::move(bytes)));
    if (!json_.is_object()) fail("it is not a JSON object");
  }

  Result read() {
    const graph::Layer layer = read_layer();
    if (!square_) return {.left_out = "a kernel, stride or dilation that is not square"};
    Path folder = file_.parent_path().parent_path();
    const bool test_set = folder.filename() == "test_set" || file_.parent_path().filename() == "test_set";
    if (folder.filename() == "test_set") folder = folder.parent_path();
    const std::string hardware = folder.filename().string();
    const bool seconds =
        lower(hardware).find("rasp4b") != std::string::npos || file_.filename().string().starts_with("rasp4b");
    if (!json_.contains("time")) fail("it has no \"time\"");
    const Strings values{value("time", seconds ? 1000 : 1), value("power"), value("memory", 1024), value("ws_size"),
                         value("io_size")};
    if (std::ranges::all_of(values, &std::string::empty)) return {.left_out = "nothing measured"};

    Cells cells = data::layer_cells(data::checked_layer(layer));
    cells.insert(cells.end(), values.begin(), values.end());
    cells.insert(cells.end(), {hardware, "tvm", test_set ? "test_set" : "",
                               file_.lexically_relative(folder.parent_path()).string()});
    return {std::move(cells)};
  }

 private:
  const Json& field(const char* key) const {
    if (!json_.contains(key)) fail("it has no \"{}\"", key);
    return json_[key];
  }

  static int whole(const Json& value, const char* key) {
    const double number = value.is_number() ? value.get<double>() : 0;
    if (!(number >= 1 && number <= 1e8) || number != std::floor(number))
      fail("\"{}\" holds {}, which is no size", key, excerpt(dump(value, -1)));
    return static_cast<int>(number);
  }

  int size(const char* key) {
    const Json& value = field(key);
    if (!value.is_array() || value.empty()) return whole(value, key);
    square_ = square_ && whole(value.front(), key) == whole(value.back(), key);
    return whole(value.front(), key);
  }

  int size(const char* key, int fallback) { return json_.value(key, Json()).is_null() ? fallback : size(key); }

  template <typename Enum, std::size_t Size>
  Enum choice(std::initializer_list<const char*> keys, const std::array<std::string_view, Size>& names) const {
    for (const char* key : keys) {
      if (!json_.contains(key)) continue;
      const auto* const found =
          std::ranges::find(names, json_[key].is_string() ? lower(json_[key].get<std::string>()) : "");
      if (found == names.end())
        fail("\"{}\" is {}, not {}", key, excerpt(dump(json_[key], -1)), listing({names.begin(), names.end()}));
      return static_cast<Enum>(found - names.begin());
    }
    return {};
  }

  /// Every layer ran unpadded, whatever its record says. Output shapes are not used, as some are stale.
  graph::Layer read_layer() {
    const std::string workload = field("workload").is_string() ? lower(field("workload").get<std::string>()) : "";
    const Json& shape = field("input shape");
    if (!shape.is_array() || (shape.size() != 2 && shape.size() != 4))
      fail("\"input shape\" is not [null, H, W, C] or [null, F]");
    graph::Layer layer{.batch = size("batch_size"),
                       .in_c = whole(shape.back(), "input shape"),
                       .dtype = choice<graph::Dtype>({"compute dtype"}, graph::dtype_names),
                       .layout = choice<graph::Layout>({"data layout", "data_layout"}, graph::layout_names)};
    if (shape.size() == 4) {  // the height and width are swapped
      layer.in_h = whole(shape[2], "input shape");
      layer.in_w = whole(shape[1], "input shape");
    }
    if (workload == "dense") {
      layer.op = graph::Op::dense;
      layer.out_c = size("units");
    } else if (workload == "max_pool2d" || workload == "avg_pool2d") {
      layer.op = workload == "max_pool2d" ? graph::Op::max_pool2d : graph::Op::avg_pool2d;
      layer.out_c = layer.in_c;
      layer.kernel = size("pool_size");
      layer.stride = size(json_.contains("strides") ? "strides" : "stride", layer.kernel);
    } else if (workload == "conv2d" || workload == "depthwise_conv2d" || workload == "dilated_conv2d") {
      layer.out_c = size("filters");
      layer.kernel = size("kernel");
      layer.stride = size("strides", 1);
      layer.dilation = size("dilation", 1);
      layer.groups = size("groups", workload == "depthwise_conv2d" ? layer.in_c : 1);
    } else {
      fail("unknown workload {}", excerpt(workload));
    }
    return layer;
  }

  std::string value(const char* key, double factor = 1) const {
    const Json number = json_.value(key, Json());
    if (number.is_null() || number == -1) return "";
    const bool bytes = std::string_view(key).ends_with("_size");
    if (!number.is_number() || number < 0 || (number == 0 && std::string_view(key) == "time")) {
      fail("\"{}\" is {}, which is no measurement", key, excerpt(dump(number, -1)));
    }
    return number == 0 && !bytes ? "" : format_number(number.get<double>() * factor, 12);
  }

  Path file_;
  Json json_;
  bool square_ = true;
};

std::vector<Result> read_all(const Paths& files, const Runner& runner) {
  std::vector<Result> results(files.size());
  Progress progress(runner, "reading records", files.size());
  parallel_for(files.size(), runner.threads, [&](std::size_t index) {
    try {
      results[index] = Record(files[index]).read();
    } catch (const std::exception& error) {
      results[index].error = fmt::format("{}: {}", files[index].string(), error.what());
    }
    progress.advance();
  });
  return results;
}

}  // namespace

bool is_tvm_profile(const Path& path) {
  if (!fs::is_directory(path)) return peek_text(path).find("\"input shape\"") != std::string::npos;
  bool found = false;
  int tries = 0;
  walk(path, [&](const Path& file) {
    found = read_file(file, 1U << 16U).find("\"input shape\"") != std::string::npos;
    return !found && ++tries < 100;
  });
  return found;
}

data::Database read_tvm_profile(const Path& path, bool skip_broken, const Runner& runner) {
  Strings names;  // paths compare by their parts, which is slow for 200,000
  walk(path, [&](const Path& file) {
    names.push_back(file.string());
    return true;
  });
  std::ranges::sort(names);
  Strings headers = data::layer_columns();
  headers.insert(headers.end(), {"latency_ms", "power_w", "memory_mb", "workspace_bytes", "io_bytes", "hardware",
                                 "backend", "subset", "source"});
  data::Database database{.layers = data::Frame(headers, path.string(), "record")};
  for (Result& result : read_all({names.begin(), names.end()}, runner)) {
    if (!result.error.empty()) broken_record(result.error, skip_broken, database);
    if (!result.left_out.empty()) ++database.left_out[result.left_out];
    if (!result.cells.empty()) database.layers.add_row(std::move(result.cells));
  }
  return database;
}

}  // namespace archcast::io
