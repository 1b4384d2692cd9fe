#include "graph/onnx/quantised.hpp"

#include <algorithm>
#include <ranges>
#include "graph/operators.hpp"

namespace archcast::graph {

namespace {

struct IntegerForm {
  std::string_view type;
  std::size_t operands = 1;            ///< How many of its first inputs must be quantised.
  std::string_view with_float_result;  ///< Its type if nothing quantises its result. Blank if it then stays in float.
};

std::optional<IntegerForm> integer_form(const Operator& op) {
  static const std::map<std::string_view, IntegerForm> forms{{"Conv", {"QLinearConv", 2}},
                                                             {"MatMul", {"QLinearMatMul", 2, "MatMulIntegerToFloat"}},
                                                             {"Gemm", {"QGemm", 2, "QGemm"}},
                                                             {"Add", {"QLinearAdd", 2}},
                                                             {"Mul", {"QLinearMul", 2}},
                                                             {"Sigmoid", {"QLinearSigmoid"}},
                                                             {"LeakyRelu", {"QLinearLeakyRelu"}},
                                                             {"Softmax", {"QLinearSoftmax"}},
                                                             {"AveragePool", {"QLinearAveragePool"}},
                                                             {"GlobalAveragePool", {"QLinearGlobalAveragePool"}},
                                                             {"Concat", {"QLinearConcat", SIZE_MAX}}};
  if (const auto found = forms.find(op.type); found != forms.end()) return found->second;
  // These only move or pick values.
  static const Strings movers{"MaxPool",   "Reshape", "Transpose", "Gather", "Resize", "Squeeze",
                              "Unsqueeze", "Flatten", "Expand",    "Slice",  "Tile"};
  const auto mover = position(movers, op.type);
  return mover ? std::optional(IntegerForm{movers[*mover]}) : std::nullopt;
}

class QuantisedFuser {
 public:
  explicit QuantisedFuser(TracedNetwork& traced)
      : network_(traced.network), dequantised_(traced.dequantised), readers_(network_.tensors.size()) {
    for (Operator& op : network_.operators) {
      for (const int id : op.inputs) {
        if (id != Tensor::none) readers_[id].push_back(&op);
      }
    }
    for (const int id : network_.outputs) readers_[id].push_back(nullptr);
  }

  void fuse(Operator& op) {
    const std::optional<IntegerForm> form = op.understood ? integer_form(op) : std::nullopt;
    if (!form) return;
    const bool has_integer_operands = std::ranges::all_of(
        op.inputs | std::views::take(std::min(form->operands, op.inputs.size())),
        [&](int id) { return dequantised_.contains(id) && network_.tensors[dequantised_.at(id)].type.bits == 8; });
    Operator* quantiser = quantiser_after(op.outputs.front());
    if (!has_integer_operands || (quantiser == nullptr && form->with_float_result.empty())) {
      // Weights that alone are quantised are unpacked in every run.
      if (kind_of(network_, op) == Kind::dense && network_.tensors[op.inputs[1]].constant) take_source(op.inputs[1]);
      return;
    }
    std::ranges::for_each(op.inputs, [&](int& id) { take_source(id); });
    op.type = quantiser != nullptr ? form->type : form->with_float_result;
    if (quantiser == nullptr) return;
    std::swap(network_.tensors[op.outputs.front()].producer, network_.tensors[quantiser->outputs.front()].producer);
    std::swap(op.outputs.front(), quantiser->outputs.front());
  }

 private:
  void take_source(int& id) const {
    if (dequantised_.contains(id)) id = dequantised_.at(id);
  }

  /// The only reader of the tensor, if that quantises it. Quantising clips, so it may stand for a ReLU before it.
  Operator* quantiser_after(int id) const {
    const auto only_reader = [&](int tensor) {
      return readers_[tensor].size() == 1 ? readers_[tensor].front() : nullptr;
    };
    Operator* reader = only_reader(id);
    if (reader != nullptr && (reader->type == "Relu" || reader->type == "Clip"))
      reader = only_reader(reader->outputs.front());
    return reader != nullptr && reader->type == "QuantizeLinear" ? reader : nullptr;
  }

  Graph& network_;
  const std::unordered_map<int, int>& dequantised_;
  std::vector<std::vector<Operator*>> readers_;  ///< Of each tensor. Null stands for the caller.
};

}  // namespace

void fuse_quantised(TracedNetwork& traced) {
  if (traced.dequantised.empty()) return;
  QuantisedFuser fuser(traced);
  for (Operator& op : traced.network.operators) fuser.fuse(op);
}

}  // namespace archcast::graph
