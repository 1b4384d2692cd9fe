#include "train/score_objective.hpp"

#include "nn/nodes.hpp"

namespace archcast {
namespace {

ScoreInfo describe(const ScoreData& data, const ScoreTraining& options) {
  std::set<int> resolutions;
  for (const Architecture& architecture : data.train) resolutions.insert(architecture.resolution);
  ScoreInfo info{
      data.space,    options.sde,   {resolutions.begin(), resolutions.end()}, data.train.size() + data.valid.size(), {},
      options.model, module_version};
  info.frequencies = count_choices(*make_space(data.space), data.train, info.resolutions);
  return info;
}

}  // namespace

ScoreObjective::ScoreObjective(const ScoreData& data, const ScoreTraining& options, torch::Device device,
                               std::uint64_t seed)
    : info_(describe(data, options)),
      layout_(info_),
      adjacency_(adjacency_tensor(*make_space(data.space)).to(device)),
      train_(layout_.choices(data.train).to(device)),
      valid_(layout_.choices(data.valid).to(device)) {
  seed_device(torch::kCPU, seed);
  network_ = ScoreNetwork(info_);
  network_->to(device);
}

Tensor ScoreObjective::loss_on(const Tensor& choices) {
  const Tensor clean = layout_.state(choices);
  const Tensor noise = info_.sde.noise(clean.new_empty({clean.size(0)}).uniform_(Sde::first_time, 1));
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

void train_score_model(const ScoreData& data, const ScoreTraining& options, const RunFolder& folder,
                       const ComputeOptions& compute, std::uint64_t seed) {
  ScoreObjective objective(data, options, prepare_device(compute), seed);
  Trainer(objective, options.loop, seed).run(folder, "score");
  std::vector<std::int64_t> learned;
  for (const auto* part : {&data.train, &data.valid}) {
    for (const Architecture& architecture : *part) learned.push_back(fingerprint_of(architecture.ops));
  }
  std::ranges::sort(learned);
  learned.erase(std::ranges::unique(learned).begin(), learned.end());
  save_score_model(objective.network(), objective.info(), learned, folder.exported("score"));
}

}  // namespace archcast
