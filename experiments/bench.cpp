// archcast's half of bench.py: prints the median seconds of each kind of step as JSON.
#include <iostream>

#include "core/log.hpp"
#include "nn/compute.hpp"
#include "stats/metrics.hpp"
#include "train/predictor_objective.hpp"

namespace archcast {
namespace {

/// 2,000 tasks of 20 classes, out of 600 classes with 50 images each. Speed does not depend on the values.
std::pair<Examples, ClassFeatures> meta_data() {
  Rng rng(0);
  ClassFeatures features;
  for (int index = 0; index < 600; ++index)
    features.add_class(std::to_string(index), to_vector<float>(torch::rand({50, 512})), 512);
  Examples examples{{.heads = {{.takes_task = true}}, .extractor = features.extractor}};
  examples.train.heads.resize(1);
  examples.valid.heads.resize(1);
  const SpacePtr space = make_space({});
  Ops classes = op_range(0, 600);
  for (int row = 0; row < 2000; ++row) {
    rng.shuffle(classes);
    examples.tasks.emplace_back(classes.begin(), classes.begin() + 20);
    examples.train.architectures.push_back(space->sample(rng));
    examples.train.tasks.push_back(row);
    examples.train.heads[0].examples.push_back(row);
    examples.train.heads[0].values.push_back(rng.normal());
  }
  examples.train_tasks = examples.tasks.size();
  return {examples, features};
}

double median_step(Objective& objective, int batch) {
  Trainer trainer(objective, {.batch = batch}, 0);
  std::vector<double> times;
  for (int step = 0; step < 45; ++step) {
    const Stopwatch clock;
    trainer.step();
    if (step >= 5) times.push_back(clock.seconds());
  }
  return quantile(times, 0.5);
}

Json measure(int threads) {
  const torch::Device device = prepare_device({"cpu", threads});
  const auto [examples, features] = meta_data();
  const auto meta_step = [&](const PredictorOptions& model, const ObjectiveOptions& options) {
    PredictorObjective objective(examples, features, {Warp{.from = {0, 1}, .to = {0, 1}}}, model, options, device, 0);
    return median_step(objective, 128);
  };
  const PredictorOptions reference{.encoder = {2, 64, 2, 32, 0.1}, .task = {2, 56, 4, 56}, .hidden = 512};
  return {{"meta_reference", meta_step(reference, {.noise = 5, .samples = 20})}, {"meta_default", meta_step({}, {})}};
}

}  // namespace
}  // namespace archcast

int main(int argc, char** argv) try {
  std::cout << archcast::dump(archcast::measure(argc > 1 ? std::stoi(argv[1]) : 0)) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
