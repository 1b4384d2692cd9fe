#include <hwy/targets.h>

#include "neural/kernels/fast_ops.hpp"
#include "neural/kernels/work_sharing.hpp"
#include "neural/precision.hpp"
#include "neural/predictor/process.hpp"
#include "neural/replay.hpp"
#include "neural/torchscript/script.hpp"
#include "neural/transformer.hpp"
#include "support/devices.hpp"

namespace archcast::neural {
namespace {

ON_EACH_DEVICE(FastPath);

using Operator = std::function<Tensor(const Tensors&)>;

/// The result, and the gradients of a random weighting of it.
neural::Tensors differentiate(const Tensor& result, const Tensors& inputs) {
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

/// By turns none, one for each head's pairs, one for each set's keys, and one for the pairs of each set and head.
Tensor random_bias(int draw, std::int64_t sets, std::int64_t heads, std::int64_t items) {
  const int turn = draw % 4;
  if (turn == 0) return {};
  const Tensor hidden =
      turn == 2 ? torch::randn({sets, 1, 1, items}) : torch::randn({turn == 1 ? 1 : sets, heads, items, items});
  return (hidden < hidden.amax(3, true) - 1) * masked_out;
}

Tensor like(const Tensor& bias, const Tensor& x) { return bias.defined() ? bias.to(x.options()) : bias; }

TEST_P(FastPath, ALinearLayerEqualsLibTorchsOnAnyShape) {
  on_each_instruction_set([] {
    const auto random = [](torch::IntArrayRef shape) { return torch::randn(shape, device()); };
    Rng rng(0);
    for (int draw = 0; draw < 30; ++draw) {
      const std::int64_t inputs = upto(rng, draw % 5 == 0 ? 600 : 80);
      const std::int64_t outputs = draw % 3 == 0 ? 8 * upto(rng, 16) : upto(rng, 150);
      const Tensor items = random({upto(rng, 20), upto(rng, 30), inputs});
      expect_same_as_float64({items, random({outputs, inputs}) / 4, random({outputs})},
                             [](const Tensors& x) { return linear(x[0], x[1], x[2]); });
      const Tensor table = items.detach().flatten(0, 1);
      const Tensor rows = torch::randint(table.size(0), {upto(rng, 300)}, table.options().dtype(torch::kInt64));
      expect_same_as_float64({random({outputs, inputs}) / 4, random({outputs})},
                             [&](const Tensors& x) { return linear_of_rows(like(table, x[0]), rows, x[0], x[1]); });
    }
  });
}

TEST_P(FastPath, AConvolutionEqualsLibTorchsOnAnyShape) {
  on_each_instruction_set([] {
    const auto random = [](torch::IntArrayRef shape) { return torch::randn(shape, device()); };
    Rng rng(0);
    for (int draw = 0; draw < 20; ++draw) {
      const std::int64_t channels = upto(rng, 150);
      const std::int64_t stride = upto(rng, 2);
      const std::int64_t kernel = 1 + (2 * (draw % 4));
      expect_same_as_float64({random({upto(rng, 10), channels, upto(rng, 9), upto(rng, 9)}),
                              random({channels, kernel == 1 ? channels : 1, kernel, kernel}), random({channels})},
                             [&](const Tensors& x) { return convolve(x[0], x[1], x[2], stride); });
    }
  });
}

TEST_P(FastPath, ATransformerEqualsItselfInFloat64OnTheCpu) {
  on_each_instruction_set([] {
    Rng rng(0);
    for (int draw = 0; draw < 12; ++draw) {
      const auto size = [&](std::size_t most) { return static_cast<int>(upto(rng, most)); };
      const int heads = size(4);
      Transformer transformer(model::TransformerOptions{size(3), heads * (2 + size(9)), heads, size(50)});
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
  if (device().is_privateuseone()) GTEST_SKIP() << "the stand-in has no autocast";
  Transformer transformer(model::TransformerOptions{});
  transformer->to(device());
  const Tensor items = torch::randn({8, 20, 32}, device());
  const Tensor exact = transformer(items, Tensor());
  use_bfloat16(true);
  const Tensor rough = transformer(items, Tensor());
  use_bfloat16(false);
  EXPECT_EQ(rough.scalar_type(), torch::kFloat32);
  EXPECT_THAT(largest_gap(rough, exact), AllOf(testing::Gt(1e-4), testing::Lt(0.1)));
}

/// Runs `work` under SerialOperators, with `threads` threads for the kernels.
void with_kernel_threads(int threads, const std::function<void()>& work) {
  const int before = at::get_num_threads();
  at::set_num_threads(threads);
  {
    const SerialOperators serial;
    EXPECT_EQ(at::get_num_threads(), 1);
    work();
  }
  EXPECT_EQ(at::get_num_threads(), threads);
  at::set_num_threads(before);
}

TEST(WorkSharing, GradientsDoNotDependOnTheNumberOfThreads) {
  SetEncoder encoder(model::TransformerOptions{});
  const Tensor items = torch::randn({300, 9, 32});
  const auto gradients = [&] { return differentiate(encoder(items), encoder->parameters()); };
  Tensors alone;
  with_kernel_threads(1, [&] { alone = gradients(); });
  for (const int threads : {2, 5}) {
    with_kernel_threads(threads, [&] {
      const Tensors shared = gradients();
      for (std::size_t index = 0; index < alone.size(); ++index) EXPECT_TRUE(shared[index].equal(alone[index]));
    });
  }
}

TEST(WorkSharing, RunsEachChunkOnceEvenAfterAnException) {
  with_kernel_threads(4, [] {
    EXPECT_THROW(share_chunks(50, [](std::int64_t) { throw std::range_error("refused"); }), std::range_error);
    for (int count = 0; count < 500; ++count) {
      std::vector<int> runs(count);
      share_chunks(count, [&](std::int64_t chunk) { ++runs[chunk]; });
      ASSERT_EQ(std::ranges::count(runs, 1), count);
    }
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

  // The spoiled capture has left the allocators and the generator fit for the next.
  const Tensor ones = torch::ones({100}, torch::TensorOptions().pinned_memory(device().is_cuda())).to(device());
  const Tensor count = torch::zeros_like(ones);
  const auto add = [&] { count.add_(ones * (torch::rand_like(ones) < 2)); };
  const Replay::Capture capture = Replay::capture_for(device());
  (capture ? capture(add) : add)();
  EXPECT_TRUE(count.equal(ones));
}

}  // namespace
}  // namespace archcast::neural
