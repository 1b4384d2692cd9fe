// What a user says of a model's inputs: their sizes, and their values.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include "core/text.hpp"
#include "graph/tensor.hpp"

namespace archcast::graph {

/// The sizes that a user gives a model's dynamic inputs. A key is the name of an input, the name of one size such as
/// "batch", or blank for the only input.
using InputShapes = std::map<std::string, Shape>;

/// Reads "ids=1x128 mask=1x128". Commas may separate them too.
InputShapes parse_input_shapes(std::string_view text);
/// The same with lists, as in "batch=1,4 tokens=16,64". It gives each combination.
std::vector<InputShapes> parse_input_shape_lists(std::string_view text);
std::string format_input_shapes(const InputShapes& shapes);

/// By input: one number for all its elements, or one for each.
using InputValues = std::map<std::string, std::vector<double>>;

/// Reads "rate=16000 scales=0.667,1,0.8".
InputValues parse_input_values(std::string_view text);
std::string format_input_values(const InputValues& values);

/// Arrays by name, such as the inputs of one call of a model.
using Arrays = std::map<std::string, Array>;

struct GivenInputs {
  InputShapes shapes;
  InputValues values;
  std::shared_ptr<const Arrays> sample;  ///< One call, which must fit the model. It may be null.
  Arrays observed;                       ///< The results of one run of observing_onnx(), if there was one.
};

/// An input as its file declares it.
struct DeclaredInput {
  std::string name;
  DataType type = DataType::float32;
  std::optional<Shape> shape;  ///< It has -1 for each size that is open.
};

}  // namespace archcast::graph
