#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "core/json.hpp"
#include "data/label_spec.hpp"
#include "data/operator_table.hpp"
#include "graph/onnx_files.hpp"
#include "io/importers/profilers.hpp"
#include "io/source_text.hpp"

namespace archcast::io {
namespace {

enum class TrtexecFile : std::uint8_t { other, profile, layers, times };

TrtexecFile kind_of_trtexec_file(const Path& path) {
  const std::string start = peek_text(path).substr(0, 4000);
  const auto has = [&](const char* key) { return start.find(key) != std::string::npos; };
  if (start.starts_with('{')) return has("\"Layers\"") ? TrtexecFile::layers : TrtexecFile::other;
  if (!start.starts_with('[')) return TrtexecFile::other;
  return has("\"averageMs\"") ? TrtexecFile::profile : (has("\"computeMs\"") ? TrtexecFile::times : TrtexecFile::other);
}

/// Calls `use` with the file's content, and turns a missing or mistyped entry into a UserError.
template <typename Use>
auto with_trtexec_json(const Path& path, const Use& use) {
  const std::string text = read_source_text(path);
  return with_place([&] { return path.string(); },
                    [&] {
                      try {
                        return use(parse_sorted_json(text));
                      } catch (const nlohmann::json::exception& error) {
                        fail("it is not as trtexec writes it ({})", error.what());
                      }
                    });
}

graph::Shape whole_numbers(const nlohmann::json& list) {
  graph::Shape shape;
  for (const nlohmann::json& size : list) shape.push_back(size.is_number_integer() ? size.get<std::int64_t>() : -1);
  return shape;
}

/// ONNX's name for what the layer does, or else TensorRT's.
std::string operator_type(const nlohmann::json& layer, const graph::Kernel& kernel) {
  static const std::map<std::string, std::string> types{
      {"Convolution", "Conv"},        {"Deconvolution", "ConvTranspose"},
      {"SoftMax", "Softmax"},         {"Shuffle", "Transpose"},
      {"NoOp", "Identity"},           {"Concatenation", "Concat"},
      {"MatrixMultiply", "MatMul"},   {"Padding", "Pad"},
      {"Scale", "BatchNormalization"}};
  const std::string type = layer.value("LayerType", "") == "Padding"
                               ? "Padding"
                               : layer.value("ParameterType", layer.value("LayerType", ""));
  if (type != "Pooling") return types.contains(type) ? types.at(type) : type;
  if (layer.value("PoolingType", "") == "MAX") return "MaxPool";
  const bool is_global = !kernel.outputs.empty() && kernel.outputs.front().size() == 4 &&
                         kernel.outputs.front()[2] == 1 && kernel.outputs.front()[3] == 1;
  return is_global ? "GlobalAveragePool" : "AveragePool";
}

graph::Kernel kernel_of(const nlohmann::json& layer) {
  graph::Kernel kernel{.name = layer.at("Name")};
  for (const nlohmann::json& tensor : layer.at("Inputs"))
    kernel.inputs.push_back(whole_numbers(tensor.at("Dimensions")));
  for (const nlohmann::json& tensor : layer.at("Outputs"))
    kernel.outputs.push_back(whole_numbers(tensor.at("Dimensions")));
  // An engine with dynamic sizes has -1 for them.
  const auto is_open = [](const graph::Shape& shape) {
    return std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; });
  };
  if (std::ranges::any_of(kernel.inputs, is_open) || std::ranges::any_of(kernel.outputs, is_open))
    kernel.inputs = kernel.outputs = {};
  if (!kernel.inputs.empty()) {
    // From TensorRT 11 on, the type has a key of its own.
    const nlohmann::json& input = layer.at("Inputs").front();
    kernel.element_type = graph::ElementType::named(input.value("Datatype", input.value("Format/Datatype", "")));
  }
  kernel.type = operator_type(layer, kernel);
  kernel.window = whole_numbers(layer.value("Kernel", layer.value("WindowSize", nlohmann::json::array())));
  if (const graph::Shape strides = whole_numbers(layer.value("Stride", nlohmann::json::array()));
      !kernel.window.empty() && !strides.empty())
    kernel.stride = strides.front();
  if (!kernel.type.starts_with("Conv") || kernel.inputs.empty() || kernel.outputs.empty()) return kernel;

  // The weights go second, as in ONNX. A further input is what a fused sum adds.
  const bool transposed = kernel.type != "Conv";
  const graph::Shape& input = kernel.inputs.front();
  const graph::Shape& output = kernel.outputs.front();
  const std::int64_t groups = whole_numbers(nlohmann::json::array({layer.value("Groups", nlohmann::json(1))})).front();
  if (input.size() < 3 || output.size() < 3 || groups < 1)
    fail("the convolution {} is impossible", excerpt(kernel.name));
  graph::Shape weights{(transposed ? input : output)[1], (transposed ? output : input)[1] / groups};
  weights.insert(weights.end(), kernel.window.begin(), kernel.window.end());
  kernel.inputs.insert(kernel.inputs.begin() + 1, weights);
  return kernel;
}

using KernelsByName = std::map<std::string, graph::Kernel>;

/// The layers of whichever file in the profile's folder has most of its names, or among equals, the most similar name.
KernelsByName layers_beside(const Path& profile, const Strings& names) {
  KernelsByName best;
  std::pair<std::ptrdiff_t, std::ptrdiff_t> best_score{std::ssize(names) / 2, -1};
  const std::string own = profile.filename().string();
  for (const Path& file : list_folder(std::filesystem::absolute(profile).parent_path())) {
    if (inner_extension(file) != ".json" || kind_of_trtexec_file(file) != TrtexecFile::layers) continue;
    KernelsByName layers = with_trtexec_json(file, [](const nlohmann::json& root) {
      KernelsByName found;
      // Without --profilingVerbosity=detailed, each layer is only a name.
      for (const nlohmann::json& layer : root.at("Layers")) {
        if (layer.is_object()) found[layer.at("Name")] = kernel_of(layer);
      }
      return found;
    });
    const std::string other = file.filename().string();
    const std::pair score(std::ranges::count_if(names, [&](const std::string& name) { return layers.contains(name); }),
                          std::ranges::mismatch(own, other).in1 - own.begin());
    if (score.first > 0 && score > best_score) std::tie(best_score, best) = std::pair(score, std::move(layers));
  }
  return best;
}

data::Database read_layer_times(const Path& path) {
  Strings names;
  std::vector<double> times;
  with_trtexec_json(path, [&](const nlohmann::json& root) {
    for (const nlohmann::json& entry : root) {
      if (entry.contains("count")) continue;
      names.push_back(entry.at("name"));
      times.push_back(entry.at(entry.contains("medianMs") ? "medianMs" : "averageMs"));
    }
  });
  const KernelsByName layers = layers_beside(path, names);
  Strings headers = data::kernel_columns();
  headers.insert(headers.end(), {"runtime", data::latency_label});
  data::Database database{.operators = data::Frame(headers, path.string(), "layer")};
  for (std::size_t at = 0; at < names.size(); ++at) {
    Strings cells = data::kernel_cells(layers.contains(names[at]) ? layers.at(names[at]) : graph::Kernel{names[at]});
    cells.insert(cells.end(), {"tensorrt", format_number(times[at])});
    database.operators.add_row(cells);
  }
  name_profile(database.operators, path);
  if (layers.empty() && !names.empty() &&
      !graph::names_onnx_file(database.operators.text(0, database.operators.find("network"))))
    database.warnings.push_back(
        fmt::format("{}: its layers have no shapes, so they cannot be learned from. Put the file of "
                    "`--exportLayerInfo --profilingVerbosity=detailed` beside it, or the ONNX model",
                    path.string()));
  return database;
}

/// The median time on the GPU: a label if the ONNX file is there, and otherwise a row of the table of networks.
data::Database read_run_times(const Path& path) {
  const std::vector<double> times = with_trtexec_json(path, [](const nlohmann::json& root) {
    std::vector<double> all;
    for (const nlohmann::json& run : root) all.push_back(run.at("computeMs"));
    return all;
  });
  data::Frame table({"runtime", "passes", data::latency_label}, path.string(), "run");
  table.add_row({"tensorrt", std::to_string(times.size()), format_number(quantile(times, 0.5), 6)});
  name_profile(table, path);
  if (!graph::names_onnx_file(table.text(0, table.find("network")))) return {.networks = std::move(table)};
  table.set_column("arch", table.texts(table.require("network")));
  table.remove_column(table.require("network"));
  return {.labels = std::move(table)};
}

}  // namespace

bool is_trtexec_file(const Path& path) { return kind_of_trtexec_file(path) != TrtexecFile::other; }

std::optional<data::Database> read_trtexec_file(const Path& path) {
  const TrtexecFile kind = kind_of_trtexec_file(path);
  if (kind == TrtexecFile::layers) return std::nullopt;
  return kind == TrtexecFile::times ? read_run_times(path) : read_layer_times(path);
}

}  // namespace archcast::io
