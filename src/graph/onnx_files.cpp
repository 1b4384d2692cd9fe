#include "graph/onnx_files.hpp"

#include "core/error.hpp"
#include "core/plugin.hpp"
#include "core/text.hpp"
#include "graph/graph_file.hpp"

namespace archcast::graph {
namespace {

const OnnxLibrary& onnx_library() {
  static const OnnxLibrary* const library = [] {
    const Path file = find_plugin("libarchcast_onnx.so");
    if (file.empty()) throw std::runtime_error("libarchcast_onnx.so is missing from this installation");
    return reinterpret_cast<decltype(&archcast_onnx)>(load_symbol(file, "archcast_onnx"))();
  }();
  return *library;
}

void check_is_file(const Path& file) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error))
    fail("{}: {}", file.string(),
         std::filesystem::exists(file, error) ? "this is not a regular file" : "there is no such file");
}

}  // namespace

bool names_onnx_file(std::string_view name) {
  return name.size() > 5 && lower(name.substr(name.size() - 5)) == ".onnx";
}

std::vector<DeclaredInput> read_inputs(const Path& file, const InputShapes& shapes) {
  check_is_file(file);
  return with_place([&] { return file.string(); }, [&] { return onnx_library().read_inputs(file, shapes); });
}

std::string observing_onnx(const Graph& network) { return onnx_library().observing(network); }

std::string onnx_from_text(const std::string& text) { return onnx_library().from_text(text); }

Graph read_graph(const Path& file, const GivenInputs& given) {
  check_is_file(file);
  const bool stored = file.string().ends_with(graph_file_ending);
  const std::string text = stored ? read_file(file) : "";
  Graph network = with_place([&] { return file.string(); },
                             [&] { return stored ? parse_graph(text) : onnx_library().read(file, given); });
  network.file = file;
  return network;
}

std::string complete_onnx(const Graph& network, std::uint64_t seed) { return onnx_library().complete(network, seed); }

std::string write_onnx(const WeightedNetwork& network) { return onnx_library().write(network); }

edit::Model load_model(const Path& file) {
  check_is_file(file);
  return with_place([&] { return file.string(); }, [&] { return onnx_library().load(file); });
}

void save_model(const edit::Model& model, const Path& file, WeightPlace place) {
  onnx_library().save(model, file, place);
}

Graph describe_model(const edit::Model& model, const GivenInputs& given) {
  return onnx_library().describe(model, given);
}

}  // namespace archcast::graph
