#pragma once

#include "graph/graph.hpp"

namespace archcast::graph {

/// Writes a network operator by operator, as the graph that read_graph() would find in its ONNX file. That takes a
/// hundredth of the time of reading one. Each method returns the position of its result among the tensors.
class OperatorWriter {
 public:
  /// With `keeps_text`, it can give the file's text too.
  explicit OperatorWriter(bool keeps_text) : keeps_text_(keeps_text) {}

  int input(const std::string& name, Shape shape, DataType type = DataType::float32);
  /// Parameters, whose values are absent from the file.
  int weights(Shape shape);
  int scalar(double value);
  int integers(const Shape& values);
  /// `attributes` are in ONNX's syntax, as in "axis=-1". The result has the shape of the first input if none is given.
  /// An operator of constants alone is in the text, and not in the graph.
  int add(const char* type, std::vector<int> inputs, Shape shape = {}, std::string_view attributes = {});
  /// A convolution of square patches that do not overlap.
  int convolve_patches(int image, std::int64_t channels, std::int64_t patch);
  int reshape(int x, Shape shape);
  int transpose(int x, const Shape& order);
  int slice(int x, std::int64_t axis, std::int64_t start, std::int64_t end);
  int concat(int first, int second, std::int64_t axis);
  /// The constant reals from `start` up to but not including `end`.
  int range(std::int64_t start, std::int64_t end);
  void output(const std::string& name, int x);

  const Shape& shape(int x) const { return graph_.tensors[x].shape; }
  Graph graph() && { return std::move(graph_); }
  /// For onnx_from_text().
  std::string text() const;

 private:
  int add_tensor(Shape shape, bool constant, DataType type = DataType::float32);
  std::string name_of(int x) const;
  std::string declare(int x) const;

  struct Line {
    std::string operation;
    std::vector<int> inputs;
    int output = 0;
  };
  bool keeps_text_;
  Graph graph_{.has_weights = false};
  std::vector<Line> lines_;
  std::vector<int> weights_;
};

}  // namespace archcast::graph
