// A network as a graph of operators and tensors, in ONNX's terms.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "graph/inputs.hpp"
#include "graph/layer.hpp"

namespace archcast::graph {

namespace edit {
struct Model;
}  // namespace edit

/// One operator that runs in every inference.
struct Operator {
  std::string name;
  std::string type;  ///< As its file has it, such as "QLinearConv".
  /// Positions among the network's tensors. The inputs are in the order of the operator's standard_form(), with
  /// Tensor::none for one that is left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  Shape kernel;  ///< The window of a convolution or pool, or of a resize's filter.
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t groups = 1;  ///< For attention, its heads.
  double macs = 0;
  /// False if archcast does not know what it computes, or if the sizes of its results depend on the data.
  bool understood = true;
  bool multiplies_by_zero = false;  ///< No signal passes it. Supernets often write an absent edge in this way.
};

/// Where a model's inputs get real values from.
struct SampleSource {
  Path path;                            ///< Blank for none.
  std::vector<double> mean, deviation;  ///< For images: of each channel, on a scale from 0 to 1. Empty for ImageNet's.
};

/// All its shapes are known. What depends only on weights and shapes has been folded away, as a runtime would do.
struct Graph {
  Path file;  ///< Blank if it came from no file.
  /// For a subnet of a trained model, which has no file yet: what one is written from.
  std::shared_ptr<const edit::Model> trained;
  std::shared_ptr<const TemporaryFolder> folder;  ///< Keeps a temporary `file` from being removed.
  InputShapes given_shapes;                       ///< Those of the user's that apply to it.
  InputValues given_values;                       ///< Likewise.
  SampleSource samples;
  std::shared_ptr<const Arrays> sample;  ///< The call that was taken from those. It may be null.
  /// For inputs with no value of the user's, where a 1 would fail or cut the work short, as for a sequence's length.
  InputValues fitting_values;
  /// The inputs whose values decide how much work it does, if that is not yet known. Its costs are then guesses.
  Strings deciding_inputs;
  bool is_static = true;    ///< Its file fixes every size itself.
  bool has_weights = true;  ///< Its file has every weight, or refers to a file that exists.
  bool has_external_data = false;

  std::vector<Tensor> tensors;
  std::vector<Operator> operators;  ///< In an order in which they can run.
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// If a GraphBuilder made it, its operators grouped into layers, in the same order. A file's graph has none.
  std::vector<PlacedLayer> layers;
  double parameters = 0;  ///< The statistics of batch norms do not count.
  double weight_bytes = 0;
  double kv_cache_bytes = 0;  ///< The keys and values that a decoder of the space `transformer` holds after the call.

  /// The same, once its `trained` model has been written to that file.
  Graph in_file(const Path& path) const;

  /// Null if the operator has no input at that position.
  const Tensor* input_of(const Operator& op, std::size_t position) const;
  /// Adds the operator, and makes it the producer of its outputs.
  void add(Operator op);
  int add(Tensor tensor);

  /// The side of its first input, which must be a square image.
  int resolution() const { return static_cast<int>(tensors[inputs.front()].shape.back()); }
  /// The sums over its `layers`.
  Costs layer_costs() const;
  double macs() const;
  /// The bytes that its operators read and write, weights included, with nothing fused.
  double traffic_bytes() const;
  /// The most bytes of activations that are alive at once, when the operators run in order with nothing fused.
  double peak_memory_bytes() const;
  /// For each operator, those that read its results, once for each such input.
  std::vector<std::vector<int>> consumers() const;
  /// The types of the operators that are not understood, each once.
  std::vector<std::string> unknown_operators() const;
  /// Asks for what would settle the `deciding_inputs`.
  std::string ask_for_values() const;

  /// Equal for networks that differ only in their names and in the values of their weights.
  std::uint64_t fingerprint() const;
};

using GraphPtr = std::shared_ptr<const Graph>;

/// Some operators of a network, such as those that a runtime runs as one kernel.
struct OperatorGroup {
  GraphPtr graph;
  std::vector<int> operators;
};

}  // namespace archcast::graph
