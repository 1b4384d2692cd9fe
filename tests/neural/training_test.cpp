#include <csignal>

#include "io/csv.hpp"
#include "neural/kernels/fast_ops.hpp"
#include "neural/predictor/task_batches.hpp"
#include "neural/training/loop.hpp"
#include "space/registry.hpp"
#include "support/devices.hpp"

namespace archcast::neural {
namespace {

ON_EACH_DEVICE(Training);

/// Fits y = 3x + 1 with noise on the inputs. A GPU replays its steps, so `loss` is not called for each.
struct Line final : Objective {
  torch::nn::Linear linear{1, 1};
  Tensor x;

  std::function<double()> validation = [] { return std::nan(""); };

  explicit Line(torch::Device device) : x(torch::linspace(-1, 1, 50, device).unsqueeze(1)) {
    linear->to(device);
    for (const Tensor& parameter : linear->parameters()) parameter.detach().zero_();
  }
  torch::nn::Module& model() override { return *linear; }
  std::int64_t size() const override { return 50; }
  Tensor loss(const Tensor& indices) override {
    const Tensor batch = x.index_select(0, indices);
    return (linear(batch + (0.01 * torch::randn_like(batch))) - (3 * batch) - 1).square().mean();
  }
  double validation_loss() override { return validation(); }
};

/// Keeps a checkpoint and the log, and cancels after so many steps.
struct TestRun final : model::Journal, Observer {
  Scratch scratch;
  std::vector<double> losses;
  int steps_left = std::numeric_limits<int>::max();
  Runner runner{.observer = this};

  Path checkpoint(const std::string& stage) const override { return scratch / stage; }
  void write_log(const std::string& /*stage*/, const std::vector<model::LogEntry>& entries) override {
    losses.clear();
    for (const model::LogEntry& entry : entries) losses.push_back(entry.train_loss);
  }
  bool cancelled() override { return steps_left-- == 0; }

  void train(Objective& objective, const model::LoopOptions& options) {
    Trainer(objective, options, {runner, *this, 7}).train("line");
  }
};

const model::LoopOptions quick{
    .steps = 300, .batch = 8, .learning_rate = 0.1, .warmup = 5, .weight_decay = 0, .check_every = 20};

TEST_P(Training, ResumingGivesTheWeightsOfAnUnbrokenRun) {
  TestRun unbroken;
  Line whole(device());
  unbroken.train(whole, quick);
  EXPECT_NEAR(whole.linear->weight.item<double>(), 3, 0.02);

  TestRun broken;
  for (const int steps : {13, 27, 101}) {
    Line line(device());
    broken.steps_left = steps;
    EXPECT_THROW(broken.train(line, quick), Interrupted);
  }
  Line resumed(device());
  broken.train(resumed, quick);
  EXPECT_EQ(largest_gap(resumed.linear->weight, whole.linear->weight), 0);
  EXPECT_EQ(broken.losses, unbroken.losses);
}

TEST_P(Training, StopsEarlyAndKeepsTheBestWeights) {
  Line line(device());
  std::vector<double> seen;
  line.validation = [&] {
    seen.push_back(line.linear->weight.item<double>());
    return std::abs(seen.size() - 2.0);
  };
  model::LoopOptions options = quick;
  options.patience = 3;
  TestRun().train(line, options);
  ASSERT_EQ(seen.size(), 5);
  EXPECT_EQ(line.linear->weight.item<double>(), seen[1]);
}

TEST_P(Training, ADivergedLossKeepsTheLastGoodCheckpoint) {
  TestRun diverging;
  Line line(device());
  line.validation = [&line, checks = 0]() mutable {
    if (++checks == 2) line.x.fill_(std::nan(""));
    return std::nan("");
  };
  EXPECT_THAT(error_of([&] { diverging.train(line, quick); }), HasSubstr("diverged"));
  Checkpoint kept = Checkpoint::start(torch::zeros({2}), torch::ones({2}, torch::kBool));
  kept.load(diverging.checkpoint("line"));
  EXPECT_EQ(kept.step, 40);
  EXPECT_TRUE(kept.weights.isfinite().all().item<bool>());
}

TEST_P(Training, ABatchOfTasksEqualsEncodingEachAlone) {
  data::ClassFeatures features;  // with one image in each class, sampling changes nothing
  for (int index = 0; index < 1000; ++index)
    features.add_class(std::to_string(index), to_vector<float>(torch::rand({16})), 16);
  const space::Choices all = space::op_range(0, 1000);
  TaskEncoder encoder(model::TransformerOptions{.layers = 1}, 16);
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
  io::write_csv(scratch / "t.csv", synthetic_table(*space::make_space({}), 200));
  for (const auto& [loss, noise] : {std::pair("mse", "0"), {"ranking", "0"}, {"both", "5"}}) {
    const Strings settings{"data.table=" + scratch / "t.csv", "model.head=plain",
                           fmt::format("train={{steps: 150, loss: {}, noise: {}}}", loss, noise)};
    const Json metrics =
        succeed(quick_train("accuracy", scratch / loss, settings, {"--device", GetParam(), "--json"})).json();
    EXPECT_GT(metrics["labels"]["accuracy"]["overall"]["model"]["spearman"], 0.95) << loss;
  }
}

}  // namespace
}  // namespace archcast::neural
