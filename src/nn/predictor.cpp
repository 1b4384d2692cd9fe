#include "nn/predictor.hpp"

#include "core/error.hpp"
#include "core/log.hpp"
#include "nn/fast_ops.hpp"
#include "nn/heads.hpp"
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
  /// On the CPU, the export's network and Bayesian heads are run by archcast's own kernels, where it can rebuild them.
  Network rebuilt{nullptr};
  std::map<int, std::optional<lanes::Process>> processes;

  void rebuild(const PredictorInfo& info, const Space& space) {
    if (info.modules != module_version || !device.is_cpu() || !module.hasattr("network")) return;
    std::vector<bool> takes_task;
    for (const HeadInfo& head : info.heads) {
      if (head.of_network()) takes_task.push_back(head.takes_task);
    }
    rebuilt = Network(space, info.model, takes_task, info.extractor.width);
    restore_module(*rebuilt, network());
  }

  Tensor features(const Tensor& nodes, const Tensor& sides, const Tensor& codes) {
    const Tensor adjacency = module.attr("adjacency").toTensor();
    if (rebuilt) return rebuilt->features({nodes, adjacency, sides, torch::zeros_like(sides), codes});
    return call_script(module, "features", {nodes, adjacency, sides, codes});
  }

  void unpack(int head) {
    const std::string name = fmt::format("head{}", head);
    if (!processes.contains(head))
      processes[head] =
          rebuilt && module.hasattr(name) ? BayesianHead::unpack(module.attr(name).toModule()) : std::nullopt;
  }

  Tensor run_head(int head, const Tensor& features, const Tensor& nodes, const Tensor& sides) const {
    if (!processes.at(head)) return call(module, "run_head", head, features, nodes, sides);
    const auto [mean, deviation] = fused_belief(*processes.at(head), features);
    return call(module.attr(fmt::format("head{}", head)).toModule(), "express", mean, deviation);
  }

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
  with_place([&] { return file.string(); }, [&] { loaded_->rebuild(info_, *space_); });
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
  const std::size_t batch = device.is_cpu() ? 256 : 8192;
  const Tensor task_codes = torch::cat(loaded_->task_codes);
  for (const int head : heads) loaded_->unpack(head);
  std::vector result(heads.size(), std::vector<Estimate>(architectures.size()));
  Progress progress("predicting", (architectures.size() + batch - 1) / batch);
  std::mutex showing;
  for_each_batch((architectures.size() + batch - 1) / batch, device, [&](std::size_t index) {
    const torch::NoGradGuard no_grad;
    const auto part = architectures.subspan(index * batch, std::min(batch, architectures.size() - (index * batch)));
    std::vector<TaskId> own(part.size(), no_task);
    if (!tasks.empty()) std::ranges::copy(tasks.subspan(index * batch, part.size()), own.begin());
    const Tensor nodes = node_tensor(*space_, part).to(device);
    const Tensor sides = resolution_tensor(part).to(device);
    const Tensor features = loaded_->features(nodes, sides, task_codes.index_select(0, to_tensor(own).to(device) + 1));
    for (std::size_t head = 0; head < heads.size(); ++head) {
      std::vector<Estimate> estimates;
      append_estimates(loaded_->run_head(heads[head], features, nodes, sides), estimates);
      std::ranges::copy(estimates, result[head].begin() + (index * batch));
    }
    const std::scoped_lock lock(showing);
    progress.advance();
  });
  return result;
}

Tensor Predictor::soft_value(const Tensor& nodes, const Tensor& sides, double noise, TaskId task, int head) {
  const HeadInfo& about = info_.heads[head];
  const Tensor adjacency = loaded_->module.attr("adjacency").toTensor();
  const Tensor codes = loaded_->task_codes[1 + task].expand({nodes.size(0), -1});
  if (info_.noise > 0 && about.of_network()) {
    const Tensor levels = torch::full_like(sides, std::min(noise, info_.noise)).detach();
    if (loaded_->rebuilt) return loaded_->rebuilt(NetworkInput{nodes, adjacency, sides, levels, codes}).select(1, head);
    return call_script(loaded_->network(), "plain", {nodes, adjacency, sides, levels, codes}).select(1, head);
  }
  const bool logarithm = std::ranges::find(info_.labels, about.label, &LabelSpec::name)->transform == Transform::log;
  const auto at = [&](const Tensor& where) {
    const Tensor features = loaded_->features(nodes, where, codes);
    const Tensor value =
        call_script(loaded_->module, "run_head", {head, features, nodes, where}).select(1, 0).to(torch::kFloat32);
    return logarithm ? value.clamp_min(1e-20).log() : value;
  };
  if (info_.layer_outputs.empty()) return at(sides);
  // The layer model costs each whole resolution anew, and has no gradient in it. So two are costed, and joined by a
  // line.
  const double least = std::floor(sides.min().item<double>() * 0.9);
  const double most = std::ceil(sides.max().item<double>() * 1.1);
  return torch::lerp(at(torch::full_like(sides, least)), at(torch::full_like(sides, most)),
                     (sides / least).log() / std::log(most / least));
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
