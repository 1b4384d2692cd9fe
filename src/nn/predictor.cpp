#include "nn/predictor.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "nn/layer_network.hpp"
#include "nn/nodes.hpp"
#include "nn/script.hpp"

namespace archcast {

namespace {

/// From rows of a prediction and its interval, to which the layer model adds two columns.
void append_estimates(const Tensor& rows, std::vector<Estimate>& estimates) {
  const auto values = to_vector(torch::constant_pad_nd(rows, {0, 5 - rows.size(1)}));
  for (std::size_t at = 0; at < values.size(); at += 5) {
    estimates.push_back(
        {values[at], values[at + 1], values[at + 2], values[at + 3] > 1e-6, values[at + 4] == 1, values[at + 4]});
  }
}

}  // namespace

struct Predictor::Loaded {
  torch::Device device;
  torch::jit::Module module;
  Tensors task_codes;  ///< The first stands for no task.

  template <typename... Args>
  static Tensor call(const torch::jit::Module& target, const char* method, Args... args) {
    const torch::NoGradGuard no_grad;
    return call_script(target, method, {args...});
  }

torch::jit::Module network() const { return module.attr("network").toModule(); }

  TaskId add_task(const Tensor& class_codes) {
    task_codes.push_back(call(network(), "encode_task", class_codes));
    return static_cast<TaskId>(task_codes.size()) - 2;
  }
};

Predictor::Predictor(const Path& file, const ComputeOptions& compute) {
  const torch::Device device = prepare_device(compute);
  const auto [module, metadata] = load_script(file, predictor_format, device);
  info_ = metadata.get<PredictorInfo>();
  space_ = make_space(info_.space);
  loaded_ =
      std::make_unique<Loaded>(Loaded{device, module, {torch::zeros({1, module.attr("task_width").toInt()}, device)}});
}

Predictor::~Predictor() = default;

Predictor::TaskId Predictor::encode_task(const Members& members) {
  return loaded_->add_task(
      loaded_->module.attr("class_codes").toTensor().index_select(0, to_tensor(members).to(loaded_->device)));
}

Predictor::TaskId Predictor::encode_task(const ClassFeatures& features) {
  Tensors codes;
  for (std::size_t index = 0; index < features.size(); ++index) {
    const auto values = features.of_class(index);
    const Tensor images = to_tensor(std::vector(values.begin(), values.end()), {1, -1, features.extractor.width});
    codes.push_back(Loaded::call(loaded_->network(), "encode_classes", images.to(loaded_->device)));
  }
  return loaded_->add_task(torch::cat(codes));
}

std::vector<std::vector<Estimate>> Predictor::predict(std::span<const Architecture> architectures,
                                                      std::span<const TaskId> tasks, const std::vector<int>& heads) {
  const torch::Device device = loaded_->device;
  const std::size_t batch = device.is_cpu() ? 512 : 8192;
  const Tensor adjacency = adjacency_tensor(*space_).to(device);
  std::vector<std::vector<Estimate>> result(heads.size());
  Progress progress("predicting", architectures.size());
  for (std::size_t first = 0; first < architectures.size(); first += batch) {
    const auto part = architectures.subspan(first, std::min(batch, architectures.size() - first));
    Tensors codes;
    for (std::size_t row = first; row < first + part.size(); ++row) {
      codes.push_back(loaded_->task_codes[1 + (tasks.empty() ? no_task : tasks[row])]);
    }
    const Tensor nodes = node_tensor(*space_, part).to(device);
    const Tensor sides = resolution_tensor(part).to(device);
    const Tensor features = Loaded::call(loaded_->module, "features", nodes, adjacency, sides, torch::cat(codes));
    for (std::size_t head = 0; head < heads.size(); ++head) {
      append_estimates(Loaded::call(loaded_->module, "run_head", heads[head], features, nodes, sides), result[head]);
    }
    progress.update(first + part.size());
  }
  return result;
}

Tensor Predictor::soft_value(const Tensor& nodes, const Tensor& sides, double noise, TaskId task, int head) {
  const HeadInfo& about = info_.heads[head];
  const Tensor adjacency = loaded_->module.attr("adjacency").toTensor();
  const Tensor codes = loaded_->task_codes[1 + task].expand({nodes.size(0), -1});
  if (info_.noise > 0 && about.layer_output < 0 && about.sources.empty()) {
    const Tensor levels = torch::full_like(sides, std::min(noise, info_.noise)).detach();
    return call_script(loaded_->network(), "plain", {nodes, adjacency, sides, levels, codes}).select(1, head);
  }
  const bool logarithm = std::ranges::find(info_.labels, about.label, &LabelSpec::name)->transform == Transform::log;
  const auto at = [&](const Tensor& where) {
    const Tensor features = call_script(loaded_->module, "features", {nodes, adjacency, where, codes});
    const Tensor value = call_script(loaded_->module, "run_head", {head, features, nodes, where}).select(1, 0).to(torch::kFloat32);
    return logarithm ? value.clamp_min(1e-20).log() : value;
  };
  if (info_.layer_outputs.empty()) return at(sides);
  // The layer model costs each whole resolution anew, and has no gradient in it. So two are costed, and joined by a line.
  const double least = std::floor(sides.min().item<double>() * 0.9);
  const double most = std::ceil(sides.max().item<double>() * 1.1);
  return torch::lerp(at(torch::full_like(sides, least)), at(torch::full_like(sides, most)), (sides / least).log() / std::log(most / least));
}

std::vector<Estimate> Predictor::predict_layers(std::span<const Layer> layers, int output) {
  std::vector<Estimate> result;
  for (const Tensor& part : layer_tensor(layers).split(4096)) {
    append_estimates(Loaded::call(loaded_->module.attr("layers").toModule(), "cost", part, output), result);
  }
  return result;
}

Estimate Predictor::predict_network(std::span<const Layer> layers, int output) {
  std::vector<Estimate> result;
  append_estimates(Loaded::call(loaded_->module.attr("layers").toModule(), "network", layer_tensor(layers), output),
                   result);
  return result.front();
}

}  // namespace archcast
