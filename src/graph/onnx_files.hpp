// Reading and writing ONNX. The code is in onnx/, which is built as a shared library and loaded on first use: the onnx
// library and protobuf take 20 ms to start, which commands that need neither should not pay.
#pragma once

#include "graph/edit/model.hpp"
#include "graph/graph.hpp"
#include "graph/weights.hpp"

namespace archcast::graph {

/// Whether the name ends in ".onnx", in any letter case.
bool names_onnx_file(std::string_view name);

/// Reads an ONNX file without its weights, or a file of serialise_graph(). Those of the `given` shapes and values that
/// name nothing in the model are passed over. Throws a UserError that names the file.
Graph read_graph(const Path& file, const GivenInputs& given = {});

/// The file's real inputs, with as many sizes fixed as `shapes` fix.
std::vector<DeclaredInput> read_inputs(const Path& file, const InputShapes& shapes);

/// The bytes of one ONNX file that a runtime takes as it is. It has the network's fixed sizes, its external data, and
/// seeded values for any weights that are absent.
std::string complete_onnx(const Graph& network, std::uint64_t seed);

/// The same as complete_onnx(), with further outputs that tell what only a run can: the size of each tensor, the branch
/// of each If, and the length of each loop. Its random numbers are seeded.
std::string observing_onnx(const Graph& network);

/// The bytes of the ONNX file that is written in ONNX's textual syntax.
std::string onnx_from_text(const std::string& text);

/// The bytes of an ONNX file, with the input "image" and the output "logits".
std::string write_onnx(const WeightedNetwork& network);

/// A model with its weights, to be changed. Those in external data stay on disk. Throws a UserError that names the
/// file.
edit::Model load_model(const Path& file);
/// Where a model's weights are written. Over 2 GB, they are always beside it, in a file whose name goes on with
/// ".data".
enum class WeightPlace : std::uint8_t { inside, beside };
void save_model(const edit::Model& model, const Path& file, WeightPlace place);
/// As read_graph() would read its file.
Graph describe_model(const edit::Model& model, const GivenInputs& given);

/// What the shared library provides.
struct OnnxLibrary {
  Graph (*read)(const Path& file, const GivenInputs& given);
  std::vector<DeclaredInput> (*read_inputs)(const Path& file, const InputShapes& shapes);
  std::string (*observing)(const Graph& network);
  std::string (*from_text)(const std::string& text);
  std::string (*complete)(const Graph& network, std::uint64_t seed);
  std::string (*write)(const WeightedNetwork& network);
  edit::Model (*load)(const Path& file);
  void (*save)(const edit::Model& model, const Path& file, WeightPlace place);
  Graph (*describe)(const edit::Model& model, const GivenInputs& given);
};

/// The one symbol that it exports.
extern "C" __attribute__((visibility("default"))) const OnnxLibrary* archcast_onnx();

}  // namespace archcast::graph
