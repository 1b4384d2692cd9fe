#include "neural/diffusion/score_objective.hpp"

#include "neural/compute.hpp"
#include "neural/nodes.hpp"
#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {

model::ScoreInfo info_for(const model::ScoreData& data, const model::ScoreTraining& options) {
  std::set<space::Numbers> distinct;
  for (const space::Architecture& architecture : data.train) distinct.insert(architecture.numbers);
  // A continuous number is generated as a bin, among the choices.
  if (std::ranges::any_of(data.space->numbers(), &space::NumberVariable::continuous))
    distinct = {data.space->usual_numbers()};
  const std::vector<space::Numbers> combinations(distinct.begin(), distinct.end());
  return {data.space,
          options.sde,
          combinations,
          data.train.size() + data.valid.size(),
          data::count_choices(*data.space, data.train, combinations),
          options.model};
}

}  // namespace

ScoreObjective::ScoreObjective(const model::ScoreData& data, const model::ScoreTraining& options, torch::Device device,
                               std::uint64_t seed)
    : info_(info_for(data, options)),
      layout_(info_),
      adjacency_(score_adjacency(info_).to(device)),
      train_(layout_.choices(data.train).to(device)),
      valid_(layout_.choices(data.valid).to(device)) {
  seed_device(torch::kCPU, seed);
  network_ = ScoreNetwork(info_);
  network_->to(device);
}

Tensor ScoreObjective::loss_on(const Tensor& choices) {
  const Tensor clean = layout_.state(choices);
  const Tensor noise = info_.sde.noise(clean.new_empty({clean.size(0)}).uniform_(model::Sde::first_time, 1));
  const Tensor noisy = torch::randn_like(clean).mul_(noise.unsqueeze(1)).add_(clean);
  const auto posterior = network_(noisy, adjacency_, noise);
  // The cross-entropy is least for the same model as score matching is. It pushes harder on what should never happen.
  const Tensor index = choices.to(torch::kInt64);
  const Tensor cross_entropy = -(posterior.first.gather(2, (index.slice(1, 0, -1) + 1).unsqueeze(2)).sum() +
                                 posterior.second.gather(1, index.slice(1, -1)).sum()) /
                               clean.size(0);
  return (score_matching_loss(ScoreNetworkImpl::expected_state(posterior), clean, noise) + cross_entropy) /
         choices.size(1);
}

double ScoreObjective::validation_loss() {
  if (valid_.size(0) == 0) return std::nan("");
  // A small set is gone through several times, with other noise, so that the loss is steady enough to compare.
  constexpr std::int64_t rows = 4096;
  const auto batches = valid_.index_select(0, torch::arange(rows, valid_.device()) % valid_.size(0)).split(256);
  double sum = 0;
  for (const Tensor& batch : batches) sum += loss_on(batch).item<double>();
  return sum / batches.size();
}

model::ScoreModel train_score_network(const model::ScoreData& data, const model::ScoreTraining& options,
                                      const model::TrainingRun& run) {
  const ComputeScope scope(run.runner);
  const RandomScope random(scope.device());
  ScoreObjective objective(data, options, scope.device(), run.seed);
  Trainer(objective, options.loop, run).train(model::score_stage);
  std::vector<std::int64_t> learned;
  for (const auto* part : {&data.train, &data.valid}) {
    for (const space::Architecture& architecture : *part) learned.push_back(data::fingerprint_of(architecture.choices));
  }
  std::ranges::sort(learned);
  learned.erase(std::ranges::unique(learned).begin(), learned.end());
  model::ScoreModel model{objective.info(), store_module(objective.model())};
  model.tensors[model::ScoreModel::learned_name] = io::StoredTensor::of(learned);
  return model;
}

}  // namespace archcast::neural
