// An ONNX model in a form that can be changed.

#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <variant>

#include "core/text.hpp"
#include "graph/edit/constant.hpp"

namespace archcast::graph::edit {

/// The oldest opset that has scales for each channel. Older models are converted to it.
inline constexpr int least_opset = 13;
inline constexpr const char* runtime_domain = "com.microsoft";
inline constexpr int nobody = -1;

using Attribute = std::variant<std::int64_t, float, std::string, Shape>;
using Attributes = std::map<std::string, Attribute>;

struct Node {
  std::string name;  ///< No other node has it.
  std::string type;
  Strings inputs;
  Strings outputs;
  Attributes attributes;
  std::string domain;
  std::string other_attributes;             ///< Such as subgraphs, as a serialised NodeProto.
  Strings captured;                         ///< The tensors that its subgraphs read.
  int block = nobody;                       ///< In a subnet, the block that it is part of.
  std::map<std::string, Constant> tensors;  ///< A copy of those of `other_attributes` that are plain tensors.

  template <typename Value>
  Value attribute(const std::string& key, const Value& fallback) const {
    const auto found = attributes.find(key);
    return found != attributes.end() && std::holds_alternative<Value>(found->second) ? std::get<Value>(found->second)
                                                                                     : fallback;
  }
  int integer(const std::string& key, int fallback) const {
    return static_cast<int>(attribute<std::int64_t>(key, fallback));
  }
  /// Blank if it is left out.
  std::string input(std::size_t position) const { return position < inputs.size() ? inputs[position] : ""; }
  bool is_any_of(const Strings& types) const { return position(types, type).has_value(); }
};

struct Model {
  std::vector<Node> nodes;  ///< In an order in which they can run, until one is added. prune() restores that.
  std::map<std::string, Constant> constants;
  Strings inputs;
  Strings outputs;
  std::string shell;  ///< The rest of its ModelProto, serialised: the interface's types, the opsets and the metadata.

  /// A name that nothing else has.
  std::string new_name(const std::string& hint);
  std::string add(const std::string& hint, Constant constant);
  /// Adds a node with one output, and returns that output's name.
  std::string add(const std::string& type, Strings operands, int block, Attributes attributes = {});
  /// Has every node that reads `from` read `to`.
  void redirect(const std::string& from, const std::string& to);
  /// Removes what no output needs, and sorts the nodes.
  void prune();
  double weight_bytes() const;

  std::size_t names_made = 0;
};

/// Which nodes of a model write and read each tensor, by their positions.
class Wiring {
 public:
  explicit Wiring(const Model& model);
  int producer(const std::string& tensor) const;
  const std::vector<int>& readers(const std::string& tensor) const;
  /// `nobody` if the tensor has several, or is an output of the model.
  int only_reader(const std::string& tensor) const;

 private:
  std::unordered_map<std::string, int> producers_;
  std::unordered_map<std::string, std::vector<int>> readers_;
  Strings outputs_;
};

}  // namespace archcast::graph::edit
