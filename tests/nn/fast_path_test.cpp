#include <hwy/targets.h>

#include "nn/fast_ops.hpp"
#include "nn/heads.hpp"
#include "nn/precision.hpp"
#include "nn/replay.hpp"
#include "nn/script.hpp"
#include "nn/transformer.hpp"
#include "support/devices.hpp"

namespace archcast {
namespace {

ON_EACH_DEVICE(FastPath);

using Operator = std::function<Tensor(const Tensors&)>;

/// The result, and the gradients of a random weighting of it.
Tensors differentiate(const Tensor& result, const Tensors& inputs) {
  torch::manual_seed(1);
  Tensors all = torch::autograd::grad({result}, inputs, {torch::randn(result.sizes()).to(result.options())});
  all.push_back(result);
  return all;
}

void expect_close(const Tensors& found, const Tensors& expected) {
  for (std::size_t index = 0; index < found.size(); ++index)
    EXPECT_LT(largest_gap(found[index], expected[index]), 2e-4 * (1 + expected[index].abs().max().item<double>()))
        << index;
}

/// In float64, LibTorch computes the operator.
void expect_same_as_float64(const Tensors& inputs, const Operator& op) {
  Tensors exact;
  for (const Tensor& input : inputs) {
    exact.push_back(input.to(torch::kFloat64).requires_grad_());
    input.requires_grad_();
  }
  expect_close(differentiate(op(inputs), inputs), differentiate(op(exact), exact));
}

/// Runs `check` with each instruction set that this processor has.
void on_each_instruction_set(const std::function<void()>& check) {
  for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET}) {
    if ((hwy::SupportedTargets() & target) == 0) continue;
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::GetChosenTarget().Update(target);
    check();
  }
  hwy::GetChosenTarget().DeInit();
}

std::int64_t upto(Rng& rng, std::size_t most) { return static_cast<std::int64_t>(1 + rng.below(most)); }

/// By turns none, one for each head's pairs, and one for each set's keys.
Tensor random_bias(int draw, std::int64_t sets, std::int64_t heads, std::int64_t items) {
  const Tensor hidden = draw % 3 == 1 ? torch::randn({1, heads, items, items}) : torch::randn({sets, 1, 1, items});
  return draw % 3 == 0 ? Tensor() : (hidden < hidden.amax(3, true) - 1) * masked_out;
}

Tensor like(const Tensor& bias, const Tensor& x) { return bias.defined() ? bias.to(x.options()) : bias; }

TEST_P(FastPath, OperatorsEqualLibTorchsOnAnyShape) {
  Rng rng(0);
  const auto random = [](torch::IntArrayRef shape) { return torch::randn(shape, device()); };
  for (int draw = 0; draw < 30; ++draw) {
    const std::array sizes{upto(rng, 40), upto(rng, 70), upto(rng, 150), upto(rng, 150), upto(rng, 4), upto(rng, 2)};
    const auto [sets, items, inputs, outputs, heads, stride] = sizes;
    expect_same_as_float64({random({sets, items, inputs}), random({outputs, inputs}) / 4, random({outputs})},
                           [](const Tensors& x) { return linear(x[0], x[1], x[2]); });
    const Tensor bias = random_bias(draw, sets, heads, items);
    expect_same_as_float64({random({sets, items, 3 * heads * upto(rng, 40)})},
                           [&](const Tensors& x) { return self_attention(x[0], like(bias, x[0]), heads); });
    const std::int64_t kernel = 1 + (2 * (draw % 4));
    expect_same_as_float64({random({heads, inputs, 1 + (sets % 9), 1 + (items % 9)}),
                            random({inputs, kernel == 1 ? inputs : 1, kernel, kernel}), random({inputs})},
                           [&](const Tensors& x) { return convolve(x[0], x[1], x[2], stride); });
  }
}

TEST_P(FastPath, ATransformerEqualsItselfInFloat64OnTheCpu) {
  on_each_instruction_set([] {
    Rng rng(0);
    for (int draw = 0; draw < 9; ++draw) {
      const auto size = [&](std::size_t most) { return static_cast<int>(upto(rng, most)); };
      const int heads = size(4);
      Transformer transformer(TransformerOptions{size(3), heads * (2 + size(9)), heads, size(50)});
      for (const Tensor& parameter : transformer->parameters())
        parameter.detach().add_(torch::randn_like(parameter), 0.1);
      const std::array shape{upto(rng, 40), upto(rng, 22), transformer->parameters().front().size(0)};
      const Tensor items = torch::randn(shape);
      const Tensor bias = random_bias(draw, shape[0], heads, shape[1]);
      const auto run = [&](torch::Device where, torch::Dtype type) {
        transformer->to(where, type);
        Tensors inputs = transformer->parameters();
        const Tensor x = inputs.emplace_back(items.to(where, type, false, true).requires_grad_());
        return differentiate(transformer(x, like(bias, x)), inputs);
      };
      const Tensors found = run(device(), torch::kFloat32);
      expect_close(found, run(torch::kCPU, torch::kFloat64));
    }
  });
}

TEST_P(FastPath, Bfloat16IsCloseButNotTheSame) {
  Transformer transformer(TransformerOptions{});
  transformer->to(device());
  const Tensor items = torch::randn({8, 20, 32}, device());
  const Tensor exact = transformer(items, Tensor());
  use_bfloat16(true);
  const Tensor rough = transformer(items, Tensor());
  use_bfloat16(false);
  EXPECT_EQ(rough.scalar_type(), torch::kFloat32);
  EXPECT_THAT(largest_gap(rough, exact), AllOf(testing::Gt(1e-4), testing::Lt(0.1)));
}

TEST(FusedBelief, EqualsTheHead) {
  torch::manual_seed(0);
  const auto random = [](torch::IntArrayRef shape) { return torch::randn(shape, torch::kFloat64); };
  Basis basis{torch::randperm(40).slice(0, 0, 33), random({33}), random({33}), random({21}) / 8};
  basis.set_inducing(random({29, 21}) / 8);
  basis.variance = 1.7;
  BayesianHead head({.from = {0, 1}, .to = {0, 1}}, {}, basis, {random({63}), random({63, 63}).triu() / 10, 0.01});
  const Tensor features = torch::randn({150, 40});
  const Belief expected = head.believe(features);
  const auto process = BayesianHead::unpack(script_module("Head", head));
  on_each_instruction_set([&] {
    const auto [mean, deviation] = fused_belief(process.value(), features);
    EXPECT_LT(largest_gap(mean, expected.mean), 1e-9);
    EXPECT_LT(largest_gap(deviation, expected.deviation), 1e-4);
  });
}

TEST_P(FastPath, AReplayDrawsWhatTheWorkItselfWould) {
  const auto total = [](const Replay::Capture& capture) {
    const Tensor sum = torch::zeros({100}, device());
    Replay replay("the test", [&] { sum.add_(torch::rand_like(sum)); }, capture);
    for (int call = 0; call < 8; ++call) {
      torch::manual_seed(call);
      replay();
    }
    return sum;
  };
  const Tensor expected = total(nullptr);
  EXPECT_LT(largest_gap(total(Replay::capture_for(device())), expected), 1e-6);
  EXPECT_LT(
      largest_gap(total([](const auto&) -> std::function<void()> { throw std::runtime_error("refused"); }), expected),
      1e-6);
}

TEST_P(FastPath, WorkThatWaitsForTheDeviceGoesOnWithoutCapture) {
  double sum = 0;
  Replay replay(
      "the test", [&] { sum += (torch::rand({1}, device()) < 2).item<double>(); }, Replay::capture_for(device()));
  for (int call = 0; call < 8; ++call) replay();
  EXPECT_EQ(sum, 8);
}

}  // namespace
}  // namespace archcast
