#include "graph/fusion.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "core/text.hpp"
#include "graph/operators.hpp"

namespace archcast::graph {
namespace {

constexpr int no_group = -1;

/// The type of the operator that does most of a kernel's work.
std::string_view main_type(std::string_view type) {
  static const std::map<std::string_view, std::string_view> types{
      {"Gemm", "MatMul"}, {"Gelu", "Erf"}, {"SkipLayerNormalization", "LayerNormalization"}};
  const auto found = types.find(standard_form(type).type);
  return found == types.end() ? standard_form(type).type : found->second;
}

class FusionFinder {
 public:
  FusionFinder(const Graph& network, std::span<const Kernel> kernels)
      : network_(network),
        kernels_(kernels),
        group_of_operator_(network.operators.size(), no_group),
        group_of_kernel_(kernels.size(), no_group) {
    for (int at = 0; at < network.operators.size(); ++at) {
      by_name_[network.operators[at].name] = at;
      for (const int id : network.operators[at].outputs) by_name_[network.tensors[id].name] = at;
    }
    by_name_.erase("");
  }

  std::vector<FusedGroup> find() {
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) match_by_name(kernel);
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      if (group_of_kernel_[kernel] == no_group) match_by_size(kernel);
    }
    attach_repeats();
    if (!covers_the_network()) return {};
    attach_fused_operators();
    attach_other_kernels();

    std::map<int, FusedGroup> groups;
    for (int at = 0; at < group_of_operator_.size(); ++at) groups[group_of_operator_[at]].operators.push_back(at);
    for (std::size_t at = 0; at < kernels_.size(); ++at) groups[group_of_kernel_[at]].kernels.push_back(at);
    std::vector<FusedGroup> result;
    for (auto& [id, group] : groups) {
      if (id != no_group && !group.operators.empty() && !group.kernels.empty()) result.push_back(std::move(group));
    }
    return result;
  }

 private:
  /// ONNX Runtime adds words to the name of an operator or of its result, as in "/conv1/Conv_output_0_nchwc".
  std::optional<int> operator_named(std::string_view name) const {
    for (std::size_t size = std::min<std::size_t>(name.size(), 1000); size > 0; --size) {
      if (size < name.size() && std::isalnum(static_cast<unsigned char>(name[size])) != 0) continue;
      if (const auto found = by_name_.find(name.substr(0, size)); found != by_name_.end()) return found->second;
    }
    return std::nullopt;
  }

  /// The producers of an operator's inputs that are in no group yet, the latest first.
  std::vector<int> free_producers(int at) const {
    std::vector<int> producers;
    for (const int id : network_.operators[at].inputs) {
      const int producer = id == Tensor::none ? id : network_.tensors[id].producer;
      if (producer != Tensor::none && group_of_operator_[producer] == no_group) producers.push_back(producer);
    }
    std::ranges::sort(producers, std::greater());
    return producers;
  }

  /// A fused kernel may be named after its last operator. This claims the element-wise ones from there up to the main
  /// one, if there is such a way.
  bool claim_up_to(std::string_view type, int at, int group, int steps_left) {
    const Operator& op = network_.operators[at];
    const bool may_go_on = steps_left > 0 && family_of(kind_of(network_, op)) == Family::elementwise;
    const bool found =
        main_type(op.type) == type || (may_go_on && std::ranges::any_of(free_producers(at), [&](int producer) {
                                         return claim_up_to(type, producer, group, steps_left - 1);
                                       }));
    if (found) group_of_operator_[at] = group;
    return found;
  }

  void match_by_name(std::size_t kernel) {
    // TensorRT joins the names of what it fuses, as in "Conv_0 + Relu_1" and "PWN(Sigmoid_2, Mul_3)".
    std::string text = kernels_[kernel].name;
    std::ranges::replace_if(text, [](char letter) { return letter == '(' || letter == ')' || letter == ','; }, ' ');
    std::vector<int> named;
    for (const std::string& word : operator_named(kernels_[kernel].name) && text.find(" + ") == std::string::npos
                                       ? Strings{kernels_[kernel].name}
                                       : words(text)) {
      if (const auto at = operator_named(word)) named.push_back(*at);
    }
    int& group = group_of_kernel_[kernel];
    for (const int at : named) group = std::max(group, group_of_operator_[at]);
    if (group == no_group && !named.empty()) group = static_cast<int>(kernel);
    for (const int at : named) {
      constexpr int longest_chain = 5;
      if (group_of_operator_[at] == no_group &&
          !claim_up_to(main_type(kernels_[kernel].type), at, group, longest_chain))
        group_of_operator_[at] = group;
    }
  }

  void match_by_size(std::size_t kernel) {
    const Kernel& wanted = kernels_[kernel];
    for (std::size_t at = 0; at < network_.operators.size() && !wanted.outputs.empty(); ++at) {
      const Operator& op = network_.operators[at];
      if (group_of_operator_[at] != no_group ||
          network_.tensors[op.outputs.front()].elements() != count_elements(wanted.outputs.front()) ||
          main_type(op.type) != main_type(wanted.type))
        continue;
      group_of_operator_[at] = group_of_kernel_[kernel] = static_cast<int>(kernel);
      return;
    }
  }

  /// The steps of a loop have one name for each operator, and a profile has the sum of their times.
  void attach_repeats() {
    for (std::size_t at = 0; at < network_.operators.size(); ++at) {
      const auto last = by_name_.find(network_.operators[at].name);
      if (last != by_name_.end() && group_of_operator_[at] == no_group)
        group_of_operator_[at] = group_of_operator_[last->second];
    }
  }

  /// Whether half the MACs have found a kernel with a result of the right size. A runtime may pad the channels, so a
  /// somewhat larger result counts too.
  bool covers_the_network() const {
    double covered = 0;
    for (std::size_t at = 0; at < network_.operators.size(); ++at) {
      const Operator& op = network_.operators[at];
      if (group_of_operator_[at] == no_group) continue;
      const Kernel& kernel = kernels_[group_of_operator_[at]];
      const double ratio = kernel.outputs.empty() ? 1
                                                  : count_elements(kernel.outputs.front()) /
                                                        network_.tensors[op.outputs.front()].elements();
      if (ratio >= 1 && ratio < 1.2) covered += op.macs + 1;
    }
    return covered > 0 && covered >= network_.macs() / 2;
  }

  void attach_fused_operators() {
    for (std::size_t at = 0; at < network_.operators.size(); ++at) {
      int latest = Tensor::none;
      for (const int id : network_.operators[at].inputs)
        latest = std::max(latest, id == Tensor::none ? id : network_.tensors[id].producer);
      // A product is never free, so one that has no kernel is left out.
      if (group_of_operator_[at] == no_group && latest != Tensor::none && network_.operators[at].macs == 0)
        group_of_operator_[at] = group_of_operator_[latest];
    }
  }

  /// A kernel with no operator joins the group of the kernel before it. ONNX Runtime's ReorderOutput joins that of the
  /// next one, whose layout it makes.
  void attach_other_kernels() {
    const std::vector<int> own = group_of_kernel_;
    int previous = no_group;
    std::vector<std::size_t> waiting;
    for (std::size_t at = 0; at < own.size(); ++at) {
      if (own[at] != no_group) {
        previous = own[at];
        for (const std::size_t earlier : std::exchange(waiting, {})) group_of_kernel_[earlier] = previous;
        continue;
      }
      group_of_kernel_[at] = previous;
      if (previous == no_group || kernels_[at].type == "ReorderOutput") waiting.push_back(at);
    }
  }

  const Graph& network_;
  std::span<const Kernel> kernels_;
  std::unordered_map<std::string_view, int> by_name_;
  std::vector<int> group_of_operator_;  ///< A group goes by the first kernel that is in it.
  std::vector<int> group_of_kernel_;
};

}  // namespace

std::vector<FusedGroup> find_fusions(const Graph& network, std::span<const Kernel> kernels) {
  return FusionFinder(network, kernels).find();
}

}  // namespace archcast::graph
