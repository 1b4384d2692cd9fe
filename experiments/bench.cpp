// archcast's half of bench.py: prints the median seconds of each kind of step as JSON.

#include <iostream>

#include "analysis/formula/evaluator.hpp"
#include "api/calls.hpp"
#include "cli/process_settings.hpp"
#include "eval/metrics.hpp"
#include "neural/compute.hpp"
#include "neural/diffusion/generator.hpp"
#include "neural/diffusion/score_objective.hpp"
#include "neural/kernels/fast_ops.hpp"
#include "neural/predictor/objective.hpp"
#include "neural/stored_tensors.hpp"
#include "space/registry.hpp"

namespace archcast {
namespace {

/// 2,000 tasks of 20 classes, out of 600 classes with 50 images each. Speed does not depend on the values.
std::pair<model::Examples, data::ClassFeatures> meta_data() {
  Rng rng(0);
  data::ClassFeatures features;
  for (int index = 0; index < 600; ++index)
    features.add_class(std::to_string(index), neural::to_vector<float>(torch::rand({50, 512})), 512);
  const space::SpacePtr space = space::make_space({});
  model::Examples examples{.space = space, .outputs = {{.any_task = true}}, .warps = {gp::Warp{}}};
  examples.train.outputs.resize(1);
  examples.valid.outputs.resize(1);
  space::Choices classes = space::op_range(0, 600);
  for (int row = 0; row < 2000; ++row) {
    rng.shuffle(classes);
    examples.tasks.emplace_back(classes.begin(), classes.begin() + 20);
    examples.descriptions.emplace_back();
    examples.train.architectures.push_back(space->sample(rng));
    examples.train.tasks.push_back(row);
    examples.train.outputs[0].examples.push_back(row);
    examples.train.outputs[0].values.push_back(rng.normal());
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

Json time_steps(torch::Device device, const Runner& runner) {
  const Runner silent;
  model::Journal none;
  const auto median_step = [&](neural::Objective& objective, int batch) {
    neural::Trainer trainer(objective, {.batch = batch}, {silent, none});
    return median_seconds(device, 60, [&] { trainer.step(); });
  };
  auto [examples, features] = meta_data();
  const model::StructureFeatures structure(examples.space, examples.space->feature_tables());
  const auto predictor_step = [&](const std::optional<data::ClassFeatures>& tasks, const model::PredictorOptions& model,
                                  const model::ObjectiveOptions& options) {
    neural::PredictorObjective objective(examples, tasks, structure, {.model = model, .objective = options}, device, 0);
    return median_step(objective, tasks ? 128 : 64);
  };
  const model::PredictorOptions reference{.encoder = {2, 64, 2, 32, 0.1}, .task = {2, 56, 4, 56}, .hidden = 512};
  Json result{{"meta_reference", predictor_step(features, reference, {.noise = 5, .samples = 20})},
              {"meta", predictor_step(features, {}, {})}};
  examples.outputs.front().any_task = false;
  result["predictor"] = predictor_step({}, {}, {});
  neural::ScoreObjective score({.space = examples.space, .train = examples.train.architectures}, {}, device, 0);
  result["score"] = median_step(score, model::ScoreTraining().loop.batch);
  neural::Generator generator({score.info(), neural::store_module(score.model())}, runner);
  const model::SamplerOptions sampler;
  const int passes = sampler.step_count() + 1;
  result["sampling"] = median_seconds(device, 5, [&] { generator.sample(1024, sampler, 0); }) / passes;

  // On some processors archcast's own product is faster than LibTorch's, and the peak is the better of the two.
  const neural::Tensor rows = torch::rand({8192, 256}, device);
  const neural::Tensor matrix = torch::rand({256, 256}, device);
  result["peak"] =
      2e-9 * rows.numel() * matrix.size(1) / median_seconds(device, 30, [&] { neural::times(rows, matrix); });
  return result;
}

/// The seconds that fit() takes in memory, for 100 OFA subnets whose label is their log MACs with some noise.
Json time_refit(const Runner& runner) {
  data::Dataset dataset{
      .space = space::make_space({}), .labels = {data::default_label(data::accuracy_label)}, .values = {{}}};
  Rng rng(0);
  for (int row = 0; row < 100; ++row) {
    dataset.subjects.push_back({dataset.space->sample(rng)});
    dataset.values.front().push_back(
        (3 * std::log(dataset.space->build_graph(dataset.subjects.back().architecture).macs())) + (0.1 * rng.normal()));
  }
  dataset.split = data::split_subjects(dataset, {}, {.test = 0}, 0, runner);
  model::Journal none;
  return {{"seconds", median_seconds(torch::kCPU, 15, [&] { api::fit_predictor(dataset, {}, runner, none); })},
          {"instruction_set", analysis::formula::simd_name()}};
}

/// Instruction evaluations a second, with fitness, of random programs of 31 instructions on 4,096 rows.
Json time_formulas(torch::Device device, int threads) {
  using namespace analysis::formula;
  Rng rng(0);
  const auto column = [] { return neural::to_vector(torch::rand({4096}) + 0.5); };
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

Json time_part(const std::string& part, const Runner& runner) {
  if (part == "refit") return time_refit(runner);
  const neural::ComputeScope scope(runner);
  return part == "steps" ? time_steps(scope.device(), runner) : time_formulas(scope.device(), runner.threads);
}

}  // namespace
}  // namespace archcast

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: archcast_bench PART DEVICE THREADS");
  archcast::cli::tune_process();
  std::cout << archcast::dump(archcast::time_part(argv[1], {argv[2], std::stoi(argv[3])})) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
