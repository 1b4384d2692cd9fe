#pragma once

#include "neural/torch.hpp"
#include "space/space.hpp"

namespace archcast::neural {

/// The last layer of a score network, in a space whose variables depend on each other. Each of the space's rules sends
/// every variable in it a message, as in belief propagation: the log odds that the rule holds, given each of that
/// variable's choices and the chances of the others. Training decides how much the messages count, and nothing is
/// masked. A few thousand cells are too few to learn such rules exactly.
class RuleLayerImpl : public torch::nn::Module {
 public:
  explicit RuleLayerImpl(const space::Space& space);
  /// Takes and gives log probabilities [batch, variables, 1 + operations], with an empty variable first.
  Tensor forward(Tensor beliefs) const;

 private:
  /// What the budget adds to the log odds that each variable is empty: [batch, variables].
  Tensor budget_messages(const Tensor& in_use) const;

  double budget_;
  Tensor gains_;       ///< [rounds, kinds of message]
  Tensor conditions_;  ///< [rules, variables * (1 + operations)], with a 1 for each choice of a rule's condition.
  Tensor members_;     ///< [rules, variables], with a 1 for each of those that a rule needs one of.
  Tensor counted_;     ///< [variables], with a 1 for each of those that count against the budget.
};
TORCH_MODULE(RuleLayer);

}  // namespace archcast::neural
