#include <csignal>

#include "core/signals.hpp"
#include "io/csv.hpp"
#include "jobs/train.hpp"
#include "support/devices.hpp"
#include "train/head_fit.hpp"
#include "train/loop.hpp"
#include "train/task_batches.hpp"

namespace archcast {
namespace {

ON_EACH_DEVICE(Training);

/// Fits y = 3x + 1 with noise on the inputs, and runs `hook` before each step.
struct Line final : Objective {
  torch::nn::Linear linear{1, 1};
  Tensor x;
  std::function<double()> hook = [] { return 1.0; };
  std::function<double()> validation = [] { return std::nan(""); };

  explicit Line(torch::Device device) : x(torch::linspace(-1, 1, 50, device).unsqueeze(1)) {
    linear->to(device);
    for (const Tensor& parameter : linear->parameters()) parameter.detach().zero_();
  }
  torch::nn::Module& model() override { return *linear; }
  std::int64_t size() const override { return 50; }
  Tensor loss(const Tensor& indices) override {
    const Tensor batch = x.index_select(0, indices);
    return hook() * (linear(batch + (0.01 * torch::randn_like(batch))) - (3 * batch) - 1).square().mean();
  }
  double validation_loss() override { return validation(); }
};

const LoopOptions quick{
    .steps = 300, .batch = 8, .learning_rate = 0.1, .warmup = 5, .weight_decay = 0, .check_every = 20};

TEST_P(Training, ResumingGivesTheWeightsOfAnUnbrokenRun) {
  const Scratch scratch;
  Line whole(device());
  Trainer(whole, quick, 7).run(RunFolder::claim(scratch / "whole", {}, false), "predictor");
  EXPECT_NEAR(whole.linear->weight.item<double>(), 3, 0.02);

  const RunFolder folder = RunFolder::claim(scratch / "broken", {}, false);
  for (const int steps : {13, 27, 101}) {
    const StopGuard guard;
    Line line(device());
    line.hook = [steps, done = 0]() mutable { return ++done == steps ? 1.0 + std::raise(SIGTERM) : 1.0; };
    EXPECT_THROW(Trainer(line, quick, 7).run(folder, "predictor"), Interrupted);
  }
  Line resumed(device());
  Trainer(resumed, quick, 7).run(folder, "predictor");
  EXPECT_EQ(largest_gap(resumed.linear->weight, whole.linear->weight), 0);
  EXPECT_EQ(read_file(scratch / "broken/log.jsonl"), read_file(scratch / "whole/log.jsonl"));
}

TEST_P(Training, StopsEarlyAndKeepsTheBestWeights) {
  const Scratch scratch;
  Line line(device());
  std::vector<double> seen;
  line.validation = [&] {
    seen.push_back(line.linear->weight.item<double>());
    return std::abs(seen.size() - 2.0);
  };
  LoopOptions options = quick;
  options.patience = 3;
  Trainer(line, options, 0).run(RunFolder::claim(scratch / "run", {}, false), "predictor");
  ASSERT_EQ(seen.size(), 5);
  EXPECT_EQ(line.linear->weight.item<double>(), seen[1]);
}

TEST_P(Training, ADivergedLossKeepsTheLastGoodCheckpoint) {
  const Scratch scratch;
  const RunFolder folder = RunFolder::claim(scratch / "run", {}, false);
  Line line(device());
  line.hook = [done = 0]() mutable { return ++done > 50 ? std::nan("") : 1.0; };
  EXPECT_THAT(error_of([&] { Trainer(line, quick, 0).run(folder, "predictor"); }), HasSubstr("diverged"));
  Checkpoint kept = Checkpoint::start(torch::zeros({2}));
  kept.load(folder.checkpoint("predictor"));
  EXPECT_EQ(kept.step, 40);
  EXPECT_TRUE(kept.weights.isfinite().all().item<bool>());
}

TEST_P(Training, ABayesianHeadIsCalibratedRobustAndUnsureFarFromItsData) {
  const auto rows = [&](int count, double shift) {
    const Tensor x = torch::randn({count, 4}, device()) + shift;
    return HeadRows{x, ((2 * x.select(1, 0)).sin() + (0.5 * x.select(1, 1)) + (0.05 * torch::randn({count}, device())))
                           .to(torch::kFloat64)};
  };
  const HeadRows train = rows(300, 0);
  train.targets[0] += 50;
  const auto head = fit_bayesian_head({{"x", 0, 4}}, {.from = {0, 1}, .to = {0, 1}}, train, rows(200, 0), 128, 0).head;
  const HeadRows test = rows(2000, 0);
  const auto near = head->forward(test.features).unbind(1);
  EXPECT_LT((near[0] - test.targets).abs().mean().item<double>(), 0.06);
  EXPECT_NEAR(((near[1] < test.targets) & (test.targets < near[2])).sum().item<double>() / 2000, 0.9, 0.06);
  const auto far = head->forward(rows(100, 8).features).unbind(1);
  EXPECT_GT((far[2] - far[1]).mean().item<double>(), 5 * (near[2] - near[1]).mean().item<double>());
}

TEST_P(Training, ABatchOfTasksEqualsEncodingEachAlone) {
  ClassFeatures features;  // with one image in each class, sampling changes nothing
  for (int index = 0; index < 1000; ++index)
    features.add_class(std::to_string(index), to_vector<float>(torch::rand({16})), 16);
  const Ops all = op_range(0, 1000);
  TaskEncoder encoder(TransformerOptions{.layers = 1}, 16);
  encoder->to(device());
  TaskBatches batches(encoder, features, {{0, 1}, {1, 2, 5, 7}, {all.begin(), all.end()}}, 3, device());
  const Tensor alone = batches.task_codes(batches.class_codes());
  for (const std::vector<std::int64_t>& tasks : {std::vector<std::int64_t>{1, 0, 1}, {2, 0}}) {
    const Tensor indices = to_tensor(tasks).to(device());
    const Tensor together = batches.sample(indices, 3);
    EXPECT_LT(largest_gap(together, alone.index_select(0, indices).slice(1, 0, together.size(1))), 1e-4);
  }

  TaskBatches varied(encoder, synthetic_features(4, 16), {{1, 2, 3}}, 1, device());
  const Tensor first = torch::zeros({1}, torch::dtype(torch::kInt64).device(device()));
  EXPECT_GT(largest_gap(varied.sample(first, 2), varied.sample(first, 2)), 1e-5);
}

TEST_P(Training, EveryLossLearnsToRankOnCleanAndNoisedNodes) {
  const Scratch scratch;
  write_csv(scratch / "t.csv", synthetic_table(*make_space({}), 200));
  for (const auto& [loss, noise] : {std::pair("mse", "0"), {"ranking", "0"}, {"both", "5"}}) {
    const Outcome outcome = train({.config = source_path("configs/accuracy.yaml"),
                                   .overrides = {"data.table=" + scratch / "t.csv", "model.head=plain",
                                                 fmt::format("train={{steps: 150, loss: {}, noise: {}}}", loss, noise)},
                                   .out = scratch / loss,
                                   .compute = {GetParam()}});
    EXPECT_GT(outcome.json["labels"]["accuracy"]["overall"]["model"]["spearman"], 0.95) << loss;
  }
}

}  // namespace
}  // namespace archcast
