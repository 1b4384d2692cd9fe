#include "neural/diffusion/rules.hpp"

#include "neural/kernels/fast_ops.hpp"

namespace archcast::neural {
namespace {

constexpr int message_rounds = 2;
enum MessageKind : std::uint8_t { to_condition, to_member, from_budget, message_kinds };

/// The floor bounds each message.
Tensor floored_log(const Tensor& chance) { return (chance.clamp_min(0) + 1e-5).log(); }

}  // namespace

RuleLayerImpl::RuleLayerImpl(const space::Space& space) : budget_(space.shape().rules.most_in_use) {
  const space::Rules& rules = space.shape().rules;
  const std::int64_t count = std::ssize(rules.needs);
  const Tensor conditions = torch::zeros({count, space.variables(), 1 + space.operations()});
  const Tensor members = torch::zeros({count, space.variables()});
  const Tensor counted = torch::zeros({space.variables()});
  for (std::int64_t rule = 0; rule < count; ++rule) {
    const space::Rules::Need& need = rules.needs[rule];
    for (const int choice : need.choices) conditions[rule][need.variable][1 + choice] = 1;
    for (const int member : need.any_of) members[rule][member] = 1;
  }
  for (const int variable : rules.counted) counted[variable] = 1;
  conditions_ = register_buffer("conditions", conditions.flatten(1));
  members_ = register_buffer("members", members);
  counted_ = register_buffer("counted", counted);
  gains_ = register_parameter("gains", torch::full({message_rounds, message_kinds}, 0.3));
}

Tensor RuleLayerImpl::budget_messages(const Tensor& in_use) const {
  // The number of the others that are in use is taken to be normal, whose distribution a logistic curve stands for.
  const auto of_others = [&](const Tensor& own) { return (own * counted_).sum(1, true) - (own * counted_); };
  const Tensor steepness = 1.7 * (of_others(in_use * (1 - in_use)) + 0.01).rsqrt();
  const Tensor room = (budget_ + 0.5) - of_others(in_use);
  return (floored_log((steepness * room).sigmoid()) - floored_log((steepness * (room - 1)).sigmoid())) * counted_;
}

Tensor RuleLayerImpl::forward(Tensor beliefs) const {
  const std::int64_t operations = (conditions_.size(1) / members_.size(1)) - 1;
  for (int round = 0; round < message_rounds; ++round) {
    const auto gains = gains_.select(0, round).unbind();
    const Tensor logs = beliefs.clamp_min(-20);
    const Tensor log_empty = logs.select(2, 0);
    const Tensor holds = logs.exp().flatten(1).matmul(conditions_.t());  // [batch, rules]
    const Tensor log_all_empty = log_empty.matmul(members_.t());
    const Tensor all_empty = log_all_empty.exp();
    const Tensor for_choices = (floored_log(1 - all_empty) - floored_log(all_empty)).matmul(conditions_);

    // These are [batch, rules, variables].
    const Tensor others_empty = ((log_all_empty.unsqueeze(2) - log_empty.unsqueeze(1)) * members_).exp();
    const Tensor if_in_use = holds.unsqueeze(2);
    const Tensor if_empty = (if_in_use * (1 - others_empty)) + ((1 - if_in_use) * others_empty);
    const Tensor for_empty = (gains[to_member] * ((floored_log(if_empty) - floored_log(if_in_use)) * members_).sum(1)) +
                             (gains[from_budget] * budget_messages(1 - log_empty.exp()));
    beliefs = short_log_softmax(beliefs + (gains[to_condition] * for_choices.unflatten(1, {-1, 1 + operations})) +
                                torch::constant_pad_nd(for_empty.unsqueeze(2), {0, operations}));
  }
  return beliefs;
}

}  // namespace archcast::neural
