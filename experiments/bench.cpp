// archcast's half of bench.py: prints the median seconds of each kind of step as JSON.
#include <iostream>

#include "core/log.hpp"
#include "formula/evaluator.hpp"
#include "nn/compute.hpp"
#include "nn/fast_ops.hpp"
#include "stats/metrics.hpp"
#include "train/predictor_objective.hpp"
#include "train/score_objective.hpp"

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

double median_seconds(torch::Device device, int repeats, const std::function<void()>& work) {
  std::vector<double> times;
  for (int repeat = -5; repeat < repeats; ++repeat) {
    const Stopwatch clock;
    work();
    if (device.is_cuda()) torch::cuda::synchronize(device.index());
    if (repeat >= 0) times.push_back(clock.seconds());
  }
  return quantile(times, 0.5);
}

Json time_steps(torch::Device device) {
  const auto median_step = [&](Objective& objective, int batch) {
    Trainer trainer(objective, {.batch = batch}, 0);
    return median_seconds(device, 60, [&] { trainer.step(); });
  };
  auto [examples, features] = meta_data();
  const auto predictor_step = [&](const std::optional<ClassFeatures>& tasks, const PredictorOptions& model,
                                  const ObjectiveOptions& options) {
    PredictorObjective objective(examples, tasks, {Warp{.from = {0, 1}, .to = {0, 1}}}, model, options, device, 0);
    return median_step(objective, tasks ? 128 : 64);
  };
  const PredictorOptions reference{.encoder = {2, 64, 2, 32, 0.1}, .task = {2, 56, 4, 56}, .hidden = 512};
  Json result{{"meta_reference", predictor_step(features, reference, {.noise = 5, .samples = 20})},
              {"meta", predictor_step(features, {}, {})}};
  examples.info = {.heads = {{}}};
  result["predictor"] = predictor_step({}, {}, {});
  ScoreObjective score({.train = examples.train.architectures}, {}, device, 0);
  result["score"] = median_step(score, ScoreTraining().loop.batch);

  // On some processors archcast's own product is faster than LibTorch's, and the peak is the better of the two.
  const Tensor rows = torch::rand({8192, 256}, device);
  const Tensor matrix = torch::rand({256, 256}, device);
  result["peak"] = 2e-9 * rows.numel() * matrix.size(1) / median_seconds(device, 30, [&] { times(rows, matrix); });
  return result;
}

/// Instruction evaluations a second, with fitness, of random programs of 31 instructions on 4,096 rows.
Json time_formulas(torch::Device device, int threads) {
  using namespace formula;
  Rng rng(0);
  const auto column = [] { return to_vector(torch::rand({4096}) + 0.5); };
  const PackedRows rows({column(), column(), column(), column(), column()}, column(), column(), false);
  Json result{{"instruction_set", simd_name()}};
  for (const bool elementary : {false, true}) {
    std::vector<Program> programs(16384);
    for (Program& program : programs) {
      const std::function<void(int)> grow = [&](int size) {
        Instruction<float> step{rng.below(5) == 0 ? Code::constant : Code::variable,
                                static_cast<std::uint16_t>(rng.below(5)), 1.5};
        if (elementary && size > 1 && (size == 2 || rng.below(4) == 0)) {
          grow(size - 1);
          step.code = rng.pick(std::array{Code::sin, Code::cos, Code::tanh, Code::square});
        } else if (size > 1) {
          const int left = 1 + (2 * static_cast<int>(rng.below((size - 1) / 2)));
          grow(left);
          grow(size - 1 - left);
          step.code = rng.pick(std::array{Code::add, Code::mul, Code::div});
        }
        program.instructions[program.size++] = step;
      };
      grow(31);
    }
    std::map<std::string, std::unique_ptr<Evaluator>> evaluators;
    evaluators["scalar"] = scalar_evaluator(rows);
    evaluators["one"] = simd_evaluator(rows, 1);
    evaluators["all"] = simd_evaluator(rows, threads);
    if (device.is_cuda()) evaluators["cuda"] = cuda_evaluator(rows, device.index());
    std::map<std::string, std::vector<double>> rates;
    for (int pass = 0; pass < 15; ++pass) {  // by turns, so that a slow spell of the machine falls on all
      for (const auto& [name, evaluator] : evaluators) {
        const auto some = std::span(programs).first(name == "scalar" ? 64 : programs.size());
        const Stopwatch clock;
        evaluator->fit(some, 0, rows.count());
        rates[name].push_back(31.0 * rows.count() * some.size() / clock.seconds());
      }
    }
    for (const auto& [name, values] : rates)
      result[elementary ? "elementary" : "arithmetic"][name] = quantile(values, 0.5);
  }
  return result;
}

}  // namespace
}  // namespace archcast

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: archcast_bench PART DEVICE THREADS");
  const torch::Device device = archcast::prepare_device({argv[2], std::stoi(argv[3])});
  std::cout << archcast::dump(argv[1] == std::string("steps") ? archcast::time_steps(device)
                                                              : archcast::time_formulas(device, std::stoi(argv[3])))
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
