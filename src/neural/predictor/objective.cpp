#include "neural/predictor/objective.hpp"

#include "neural/compute.hpp"
#include "neural/nodes.hpp"

namespace archcast::neural {
namespace {

/// Scaling and validation gain nothing from more examples than these.
constexpr std::int64_t most_examples_looked_at = 8192;
/// Below this, noise hardly ever changes which operation a node seems to hold.
constexpr double least_noise = 0.3;

Tensor masked_mean(const Tensor& values, const Tensor& mask) { return (values * mask).sum() / mask.sum().clamp_min(1); }

/// The positions of evenly spaced examples among those of `all`.
Tensor spaced_examples(const Tensor& all) {
  return torch::arange(0, all.size(0), 1 + (all.size(0) / most_examples_looked_at), all.options().dtype(torch::kInt64));
}

/// The logistic loss on the order of each pair of rows that have the same output's label.
Tensor ranking_loss(const Tensor& predicted, const Tensor& targets, const Tensor& measured) {
  const auto gaps = [](const Tensor& x) { return x.unsqueeze(0) - x.unsqueeze(1); };
  return masked_mean(torch::softplus(-4 * gaps(predicted)),
                     (gaps(targets) > 0) * measured.unsqueeze(0) * measured.unsqueeze(1));
}

}  // namespace

PredictorObjective::PredictorObjective(const model::Examples& examples,
                                       const std::optional<data::ClassFeatures>& class_features,
                                       const model::StructureFeatures& structure,
                                       const model::PredictorTraining& options, torch::Device device,
                                       std::uint64_t seed)
    : options_(options.objective),
      settings_{.model = options.model,
                .feature_width = class_features ? class_features->extractor.width : 0,
                .noise = examples.space->shape().raw_features ? options_.noise : 0,
                .task_features = static_cast<int>(examples.task_features.columns.size())},
      device_(device),
      choices_(choice_bias(*examples.space).to(device)),
      train_(upload(examples, examples.train, structure)),
      valid_(upload(examples, examples.valid, structure)) {
  for (const model::Output& output : examples.outputs) settings_.takes_task.push_back(output.any_task);
  seed_device(torch::kCPU, seed);
  network_ = Network(structure, settings_);
  network_->to(device);
  if (class_features) tasks_.emplace(network_->tasks, *class_features, examples.tasks, examples.train_tasks, device);
  std::vector<Tensor> statistics;
  if (tasks_) statistics.push_back(tasks_->statistics());
  if (settings_.task_features > 0) {
    std::vector<Tensor> rows;
    for (const model::TaskCode& description : examples.descriptions) rows.push_back(to_tensor(description));
    descriptions_ = statistics.emplace_back(torch::stack(rows).to(device));
  }
  network_->fit_scaling(train_.graphs(spaced_examples(train_.nodes)),
                        statistics.empty() ? Tensor() : torch::cat(statistics, 1).slice(0, 0, examples.train_tasks));
}

PredictorObjective::Resident PredictorObjective::upload(const model::Examples& examples,
                                                        const model::Examples::Set& set,
                                                        const model::StructureFeatures& structure) const {
  const std::int64_t rows = std::ssize(set.architectures);
  const std::int64_t outputs = std::ssize(examples.outputs);
  std::vector<float> targets(rows * outputs);
  std::vector<float> measured(targets.size());
  for (std::int64_t output = 0; output < outputs; ++output) {
    const model::Examples::Labels& labels = set.outputs[output];
    for (std::size_t at = 0; at < labels.values.size(); ++at) {
      const double target = examples.warps[output].to_learned_scale(labels.values[at]);
      // In deviations. A label beyond a wide gap would rule the loss, and is left to the head's collapsed regime.
      constexpr double farthest = 6;
      if (std::abs(target) > farthest) continue;
      targets[(labels.examples[at] * outputs) + output] = static_cast<float>(target);
      measured[(labels.examples[at] * outputs) + output] = 1;
    }
  }

  const space::Space& space = *examples.space;
  const bool shared = space.shape().shared_arcs.has_value();
  const auto bytes = torch::dtype(torch::kUInt8).device(device_);
  const Resident resident{torch::empty({rows, space.nodes(), space.operations()}, bytes),
                          shared ? GraphBatch::of(space, {}).adjacency.to(device_)
                                 : torch::empty({rows, space.nodes(), space.nodes()}, bytes),
                          torch::empty({rows, GraphBatch::of(structure, {}).numbers.size(1)}, device_),
                          to_tensor(set.tasks, {rows}).to(device_),
                          to_tensor(targets, {rows, outputs}).to(device_),
                          to_tensor(measured, {rows, outputs}).to(device_)};
  constexpr std::int64_t chunk = 4096;
  for (std::int64_t first = 0; first < rows; first += chunk) {
    const std::int64_t count = std::min(chunk, rows - first);
    const GraphBatch graphs = GraphBatch::of(structure, std::span(set.architectures).subspan(first, count));
    resident.nodes.narrow(0, first, count).copy_(graphs.nodes);
    resident.numbers.narrow(0, first, count).copy_(graphs.numbers);
    if (!shared) resident.adjacency.narrow(0, first, count).copy_(graphs.adjacency);
  }
  return resident;
}

GraphBatch PredictorObjective::Resident::graphs(const Tensor& indices) const {
  const auto take = [&](const Tensor& all) { return all.index_select(0, indices).to(torch::kFloat32); };
  return {take(nodes), adjacency.size(0) == 1 ? adjacency.to(torch::kFloat32) : take(adjacency), take(numbers)};
}

Tensor PredictorObjective::loss_on(const Resident& data, const Tensor& indices) {
  const auto take = [&](const Tensor& all) { return all.index_select(0, indices); };
  NetworkInput input{data.graphs(indices), torch::zeros({indices.size(0)}, device_)};
  if (settings_.noise > 0) {
    Tensor& nodes = input.graphs.nodes;
    // Half the rows stay clean. The others' deviations are log-uniform.
    const Tensor level = (2 * torch::rand_like(input.noise)) - 1;
    const double least = std::min(least_noise, options_.noise);
    input.noise = (level > 0) * least * (level * std::log(options_.noise / least)).exp();
    nodes = soften(centred(nodes) + (input.noise.view({-1, 1, 1}) * torch::randn_like(nodes)), input.noise, choices_);
  }
  if (tasks_) input.task = tasks_->sample(take(data.tasks), options_.samples);
  if (descriptions_.defined()) {
    const Tensor described = descriptions_.index_select(0, take(data.tasks));
    input.task = tasks_ ? torch::cat({input.task, described}, 1) : described;
  }

  const Tensor predicted = network_(input);
  const Tensor targets = take(data.targets);
  const Tensor measured = take(data.measured);
  if (options_.loss == model::Loss::ranking) return ranking_loss(predicted, targets, measured);
  if (options_.loss == model::Loss::mse) return masked_mean((predicted - targets).square(), measured);
  const Tensor huber = masked_mean(torch::smooth_l1_loss(predicted, targets, at::Reduction::None, 0.2), measured);
  return options_.loss == model::Loss::both ? huber + ranking_loss(predicted, targets, measured) : huber;
}

Tensor PredictorObjective::loss(const Tensor& indices) { return loss_on(train_, indices); }

double PredictorObjective::validation_loss() {
  if (valid_.nodes.size(0) == 0) return unmeasured;
  const Tensor examples = spaced_examples(valid_.nodes);
  double sum = 0;
  for (const Tensor& indices : examples.split(512)) sum += loss_on(valid_, indices).item<double>() * indices.size(0);
  return sum / examples.size(0);
}

Tensor PredictorObjective::class_codes() {
  const torch::NoGradGuard no_grad;
  return tasks_ ? tasks_->class_codes() : Tensor();
}

}  // namespace archcast::neural
