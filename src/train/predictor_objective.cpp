#include "train/predictor_objective.hpp"

#include "nn/compute.hpp"
#include "nn/nodes.hpp"

namespace archcast {
namespace {

constexpr std::int64_t chunk = 512;
/// Below this, noise hardly ever changes which operation a node seems to hold.
constexpr double least_noise = 0.3;

Tensor masked_mean(const Tensor& values, const Tensor& mask) { return (values * mask).sum() / mask.sum().clamp_min(1); }

/// The logistic loss on the order of each pair of rows that have the same head's label.
Tensor ranking_loss(const Tensor& predicted, const Tensor& targets, const Tensor& measured) {
  const auto gaps = [](const Tensor& x) { return x.unsqueeze(0) - x.unsqueeze(1); };
  return masked_mean(torch::softplus(-4 * gaps(predicted)),
                     (gaps(targets) > 0) * measured.unsqueeze(0) * measured.unsqueeze(1));
}

}  // namespace

PredictorObjective::PredictorObjective(const Examples& examples, const std::optional<ClassFeatures>& features,
                                       const std::vector<Warp>& warps, const PredictorOptions& model,
                                       const ObjectiveOptions& options, torch::Device device, std::uint64_t seed)
    : options_(options),
      device_(device),
      space_(make_space(examples.info.space)),
      adjacency_(adjacency_tensor(*space_).to(device)),
      choices_(choice_bias(*space_).to(device)),
      train_(upload(examples.train, warps)),
      valid_(upload(examples.valid, warps)) {
  std::vector<bool> takes_task;
  takes_task.reserve(examples.info.heads.size());
  for (const HeadInfo& head : examples.info.heads) takes_task.push_back(head.takes_task);
  seed_device(torch::kCPU, seed);
  network_ = Network(*space_, model, takes_task, examples.info.extractor.width);
  network_->to(device);
  if (features) tasks_.emplace(network_->tasks, *features, examples.tasks, examples.train_tasks, device);
  network_->fit_scaling(train_.nodes, train_.resolution,
                        tasks_ ? tasks_->statistics().slice(0, 0, examples.train_tasks) : Tensor());
}

PredictorObjective::Resident PredictorObjective::upload(const Examples::Set& set,
                                                        const std::vector<Warp>& warps) const {
  const std::array shape{std::ssize(set.architectures), std::ssize(warps)};
  std::vector<float> targets(shape[0] * shape[1]);
  std::vector<float> measured(targets.size());
  for (std::size_t head = 0; head < warps.size(); ++head) {
    const auto& [examples, values] = set.heads[head];
    for (std::size_t at = 0; at < values.size(); ++at) {
      targets[(examples[at] * shape[1]) + head] = warps[head](values[at]);
      measured[(examples[at] * shape[1]) + head] = 1;
    }
  }
  return {node_tensor(*space_, set.architectures).to(device_), resolution_tensor(set.architectures).to(device_),
          to_tensor(set.tasks, {shape[0]}).to(device_), to_tensor(targets, shape).to(device_),
          to_tensor(measured, shape).to(device_)};
}

Tensor PredictorObjective::loss_on(const Resident& data, const Tensor& indices, bool noisy) {
  const auto take = [&](const Tensor& all) { return all.index_select(0, indices); };
  NetworkInput input{take(data.nodes), adjacency_, take(data.resolution)};
  input.noise = torch::zeros_like(input.resolution);
  if (noisy) {
    // Half the rows stay clean. The others' deviations are log-uniform.
    const Tensor level = (2 * torch::rand_like(input.noise)) - 1;
    const double least = std::min(least_noise, options_.noise);
    input.noise = (level > 0) * least * (level * std::log(options_.noise / least)).exp();
    input.nodes = soften(centred(input.nodes) + (input.noise.view({-1, 1, 1}) * torch::randn_like(input.nodes)),
                         input.noise, choices_);
  }
  if (tasks_) input.task = tasks_->sample(take(data.tasks), options_.samples);

  const Tensor predicted = network_(input);
  const Tensor targets = take(data.targets);
  const Tensor measured = take(data.measured);
  if (options_.loss == Loss::ranking) return ranking_loss(predicted, targets, measured);
  if (options_.loss == Loss::mse) return masked_mean((predicted - targets).square(), measured);
  const Tensor huber = masked_mean(torch::smooth_l1_loss(predicted, targets, at::Reduction::None, 0.2), measured);
  return options_.loss == Loss::both ? huber + ranking_loss(predicted, targets, measured) : huber;
}

Tensor PredictorObjective::loss(const Tensor& indices) { return loss_on(train_, indices, options_.noise > 0); }

double PredictorObjective::validation_loss() {
  const std::int64_t count = valid_.nodes.size(0);
  if (count == 0) return std::nan("");
  double sum = 0;
  for (const Tensor& indices : torch::arange(count, valid_.tasks.options()).split(chunk)) {
    sum += loss_on(valid_, indices, options_.noise > 0).item<double>() * indices.size(0);
  }
  return sum / count;
}

Tensor PredictorObjective::describe(const Resident& data, const Tensor& task_codes) {
  std::vector<Tensor> parts;
  for (std::int64_t first = 0; first < data.nodes.size(0); first += chunk) {
    const auto take = [&](const Tensor& all) { return all.slice(0, first, first + chunk); };
    const Tensor resolution = take(data.resolution);
    parts.push_back(network_->features({take(data.nodes), adjacency_, resolution, torch::zeros_like(resolution),
                                        tasks_ ? task_codes.index_select(0, take(data.tasks)) : Tensor()}));
  }
  return parts.empty() ? Tensor() : torch::cat(parts);
}

PredictorObjective::Described PredictorObjective::describe() {
  const torch::NoGradGuard no_grad;
  const Tensor class_codes = tasks_ ? tasks_->class_codes() : Tensor();
  const Tensor task_codes = tasks_ ? tasks_->task_codes(class_codes) : Tensor();
  const Tensor train = describe(train_, task_codes);
  const Tensor valid = describe(valid_, task_codes);
  return {train, valid.defined() ? valid : train.slice(0, 0, 0), class_codes};
}

}  // namespace archcast
