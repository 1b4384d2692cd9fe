#include "stand_in/stand_in.hpp"

#include "neural/training/loop.hpp"
#include "support/devices.hpp"

namespace archcast::neural {
namespace {

torch::Device stand_in_device() { return {"standin:0"}; }

/// Two layers whose sizes are no multiple of four. `fault` changes the loss.
struct Faulty final : Objective {
  torch::nn::Module layers;
  torch::nn::Linear first = layers.register_module("first", torch::nn::Linear(1, 3));
  torch::nn::Linear second = layers.register_module("second", torch::nn::Linear(3, 1));
  std::function<Tensor(const Tensor&)> fault;

  explicit Faulty(std::function<Tensor(const Tensor&)> planted) : fault(std::move(planted)) {
    layers.to(stand_in_device());
  }
  torch::nn::Module& model() override { return layers; }
  std::int64_t size() const override { return 8; }
  Tensor loss(const Tensor& indices) override {
    return fault(second(first(indices.unsqueeze(1) * 0.1)).square()).mean();
  }
  double validation_loss() override { return 0; }
};

/// What ten training steps add to the counts.
stand_in::Counts counts_with(const std::function<Tensor(const Tensor&)>& fault) {
  Faulty objective(fault);
  const Runner silent;
  model::Journal none;
  Trainer trainer(objective, {.batch = 4}, {silent, none});
  const stand_in::Counts before = stand_in::counts();
  for (int step = 0; step < 10; ++step) trainer.step();
  return {stand_in::counts().waits - before.waits, stand_in::counts().uploads - before.uploads};
}

TEST(StandIn, ASoundStepNeitherWaitsNorUploads) {
  EXPECT_EQ(counts_with([](const Tensor& errors) { return errors; }), stand_in::Counts{});
}

TEST(StandIn, CountsEachKindOfWait) {
  EXPECT_EQ(counts_with([](const Tensor& errors) { return errors * errors.max().item<double>(); }).waits, 10);
  EXPECT_EQ(counts_with([](const Tensor& errors) { return errors * errors.detach().cpu().max(); }).waits, 10);
  EXPECT_GE(counts_with([](const Tensor& errors) { return errors.masked_select(errors >= 0); }).waits, 10);
  EXPECT_GE(counts_with([](const Tensor& errors) { return errors.index({errors >= 0}); }).waits, 10);
  EXPECT_EQ(counts_with([](const Tensor& errors) {
              return errors * std::get<0>(torch::_unique(errors.detach())).sum();
            }).waits,
            10);
}

TEST(StandIn, CountsCopiesFromTheHost) {
  const auto uploading = [](const Tensor& errors) { return errors * torch::ones({1}).to(errors.device(), true); };
  EXPECT_EQ(counts_with(uploading), (stand_in::Counts{.uploads = 10}));
}

TEST(StandIn, RefusesMixedDevices) {
  EXPECT_THROW(counts_with([](const Tensor& errors) { return errors * torch::ones({1}); }), c10::Error);
  EXPECT_THAT([] { torch::ones({2, 2}, stand_in_device()).index_select(0, torch::zeros({1}, torch::kInt64)); },
              testing::ThrowsMessage<c10::Error>(HasSubstr("both the stand-in and the CPU")));
}

TEST(StandIn, EveryParameterIsAlignedAndACheckpointHasNoGaps) {
  Faulty objective([](const Tensor& errors) { return errors; });
  const Runner silent;
  model::Journal none;
  Trainer trainer(objective, {.batch = 4}, {silent, none});
  trainer.step();
  std::vector<Tensor> values;
  for (const Tensor& parameter : objective.model().parameters()) {
    EXPECT_EQ(parameter.storage_offset() * parameter.element_size() % 256, 0);
    values.push_back(parameter.detach().flatten().cpu());
  }

  const Scratch scratch;
  trainer.state().save(scratch / "checkpoint");
  Checkpoint on_host = Checkpoint::start(torch::zeros({10}), torch::ones({10}, torch::kBool));
  on_host.load(scratch / "checkpoint");
  EXPECT_TRUE(on_host.weights.equal(torch::cat(values)));
}

}  // namespace
}  // namespace archcast::neural
