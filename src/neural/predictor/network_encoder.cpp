#include "neural/predictor/network_encoder.hpp"

#include <algorithm>
#include <vector>

#include "neural/compute.hpp"
#include "neural/kernels/fast_ops.hpp"
#include "neural/predictor/objective.hpp"
#include "neural/stored_tensors.hpp"

namespace archcast::neural {
namespace {

constexpr const char* network_prefix = "network.";
constexpr const char* class_codes_name = "class_codes";

io::TensorMap store_network(const NetworkImpl& network, const Tensor& class_codes) {
  io::TensorMap tensors;
  io::add_tensors(tensors, network_prefix, store_module(network));
  if (class_codes.defined()) tensors[class_codes_name] = to_stored(class_codes);
  return tensors;
}

}  // namespace

NetworkEncoder::NetworkEncoder(const model::StructureFeatures& structure, model::EncoderSettings settings,
                               const io::TensorMap& tensors, torch::Device device)
    : structure_(structure), settings_(std::move(settings)), device_(device) {
  const RandomScope random(torch::kCPU);  // Building a network draws its first weights.
  network_ = std::make_shared<NetworkImpl>(structure, settings_);
  restore_module(*network_, io::tensors_below(tensors, network_prefix));
  network_->to(device_);
  if (network_->tasks) class_codes_ = from_stored(io::tensor_named(tensors, class_codes_name)).to(device_);
}

NetworkEncoder::NetworkEncoder(const model::Predictor& predictor, torch::Device device)
    : NetworkEncoder(*predictor.features.structure, predictor.features.encoder->settings(),
                     predictor.features.encoder->tensors(), device) {}

io::TensorMap NetworkEncoder::tensors() const { return store_network(*network_, class_codes_); }

model::TaskCode NetworkEncoder::encode_task(const data::Members& members, const Runner& runner) const {
  const ComputeScope scope(at_full_precision(runner));
  return to_vector<float>(network_->tasks->encode_task(class_codes_.index_select(0, to_tensor(members).to(device_))));
}

model::TaskCode NetworkEncoder::encode_task(const data::ClassFeatures& features, const Runner& runner) const {
  const ComputeScope scope(at_full_precision(runner));
  std::vector<Tensor> codes;
  for (std::size_t index = 0; index < features.size(); ++index) {
    const auto values = features.of_class(index);
    const Tensor images = to_tensor(std::vector(values.begin(), values.end()), {1, -1, features.extractor.width});
    codes.push_back(network_->tasks->encode_classes(images.to(device_)));
  }
  return to_vector<float>(network_->tasks->encode_task(torch::cat(codes)));
}

gp::FeatureMatrix NetworkEncoder::features(std::span<const space::Architecture> architectures,
                                           std::span<const model::TaskCode* const> tasks, const Runner& runner) const {
  const ComputeScope scope(at_full_precision(runner));
  const std::size_t batch = device_.is_cpu() ? 256 : 8192;
  std::vector<Tensor> parts((architectures.size() + batch - 1) / batch);
  for_each_batch(parts.size(), device_, [&](std::size_t index) {
    const torch::NoGradGuard no_grad;
    const auto rows = architectures.subspan(index * batch, std::min(batch, architectures.size() - (index * batch)));
    const Tensor codes = torch::zeros({std::ssize(rows), network_->task_width()});
    for (std::size_t row = 0; row < rows.size() && !tasks.empty() && network_->takes_tasks(); ++row)
      std::ranges::copy(*tasks[(index * batch) + row], codes.data_ptr<float>() + (row * codes.size(1)));

    const NetworkInput input{GraphBatch::of(structure_, rows).to(device_), torch::zeros({std::ssize(rows)}, device_),
                             codes.to(device_)};
    parts[index] = network_->features(input).slice(1, network_->structure_width()).cpu();
  });
  const Tensor all = torch::cat(parts).contiguous();
  return Eigen::Map<const gp::FeatureMatrix>(all.const_data_ptr<float>(), all.size(0), all.size(1));
}

std::shared_ptr<const model::Encoder> train_network_encoder(const model::Examples& examples,
                                                            const std::optional<data::ClassFeatures>& class_features,
                                                            const model::StructureFeatures& structure,
                                                            const model::PredictorTraining& options,
                                                            const model::TrainingRun& run) {
  const ComputeScope scope(run.runner);
  const RandomScope random(scope.device());
  PredictorObjective objective(examples, class_features, structure, options, scope.device(), run.seed);
  Trainer(objective, options.loop, run).train(model::predictor_stage);

  const ComputeScope exact(at_full_precision(run.runner));
  return std::make_shared<NetworkEncoder>(structure, objective.settings(),
                                          store_network(objective.network(), objective.class_codes()), scope.device());
}

}  // namespace archcast::neural
