#include "search/generator.hpp"

#include "core/error.hpp"
#include "nn/nodes.hpp"
#include "nn/replay.hpp"
#include "nn/script.hpp"
#include "search/samplers.hpp"

namespace archcast {
namespace {

std::optional<Architecture> threshold(const Space& space, const std::vector<int>& resolutions, const float* state) {
  Ops ops(space.nodes(), empty_node);
  for (auto& chosen : ops) {
    for (const std::int16_t op : op_range(0, space.operations())) {
      if (*state++ > 0 && std::exchange(chosen, op) != empty_node) return std::nullopt;
    }
  }
  if (!space.valid(ops)) return std::nullopt;
  return Architecture{ops, resolutions[std::max_element(state, state + resolutions.size()) - state]};
}

}  // namespace

bool is_score_model(const Path& file) {
  // The archive does not compress its attributes, so this is found without loading the model.
  return read_file(file).find(fmt::format(R"({{"format":"{}")", score_format)) != std::string::npos;
}

struct Generator::Loaded {
  torch::jit::Module module;
  Tensor adjacency;
  std::vector<std::int64_t> learned;

  ScoreNetwork rebuilt{nullptr};

  Tensor denoise(const Tensor& noisy, const Tensor& noise) {
    const torch::NoGradGuard no_grad;
    if (rebuilt) return ScoreNetworkImpl::expected_state(rebuilt(noisy, adjacency, noise));
    return call_script(module, "denoise", {noisy, adjacency, noise});
  }
};

Generator::Generator(const Path& file, const ComputeOptions& compute) {
  const torch::Device device = prepare_device(compute);
  const auto [module, metadata] = load_script(file, score_format, device);
  info_ = metadata.get<ScoreInfo>();
  space_ = make_space(info_.space);
  loaded_ = std::make_unique<Loaded>(module, adjacency_tensor(*space_).to(device),
                                     to_vector<std::int64_t>(module.attr("learned").toTensor()));
  if (info_.modules != module_version) return;
  loaded_->rebuilt = ScoreNetwork(info_);
  loaded_->rebuilt->to(device);
  with_place([&] { return file.string(); }, [&] { restore_module(*loaded_->rebuilt, module); });
}

Generator::~Generator() = default;

torch::Device Generator::device() const { return loaded_->adjacency.device(); }

bool Generator::on_cpu() const { return device().is_cpu(); }

std::vector<std::optional<Architecture>> Generator::sample(int count, const SamplerOptions& options, std::uint64_t seed,
                                                           const Guide& guide) {
  const std::int64_t width = StateLayout(info_).width();
  const Tensor state = torch::empty({count, width}, device());
  const Tensor level = torch::empty({count}, device());
  Tensor result;
  Replay network("the sampling step", [&] { result = loaded_->denoise(state, level); }, Replay::capture_for(device()));
  const auto run = [&](const Tensor& noisy, const Tensor& noise) {
    state.copy_(noisy);
    level.copy_(noise);
    network();
    return result.clone();
  };
  Tensor estimate;
  const Denoiser denoise = [&](const Tensor& noisy, const Tensor& noise) {
    if (!guide) return run(noisy, noise);
    if (!estimate.defined()) estimate = run(noisy, noise);
    // Weighting the data by exp(g . x) is the same as moving the noisy state by noise² g. Unlike adding g to the score,
    // this keeps what the model knows of valid architectures however strong the guidance is.
    const auto deviation = noise[0].item<double>();
    return estimate = run(noisy.add(guide(estimate, deviation), deviation * deviation), noise);
  };
  seed_device(device(), seed);
  const auto states =
      to_vector<float>(run_sampler(denoise, info_.sde, options, torch::randn({count, width}, device())));
  std::vector<std::optional<Architecture>> samples;
  samples.reserve(count);
  for (int row = 0; row < count; ++row) samples.push_back(threshold(*space_, info_.resolutions, &states[row * width]));
  return samples;
}

bool Generator::has_seen(const Ops& ops) const {
  return std::ranges::binary_search(loaded_->learned, fingerprint_of(ops));
}

ScoreLoss Generator::loss(std::span<const Architecture> architectures, std::uint64_t seed) {
  constexpr std::int64_t rows = 8192;  // a smaller set is gone through several times, with other noise
  const StateLayout layout(info_);
  ScoreNetwork untrained(info_);
  untrained->to(device());
  seed_device(torch::kCPU, seed);
  const Tensor picks =
      torch::randperm(std::ssize(architectures)).index({torch::arange(rows) % std::ssize(architectures)});
  const auto batches = layout.choices(architectures).index({picks}).split(512);
  ScoreLoss loss;
  for (const Tensor& choices : batches) {
    const Tensor clean = layout.state(choices).to(device());
    const Tensor noise = info_.sde.noise(torch::empty({clean.size(0)}).uniform_(Sde::first_time, 1)).to(device());
    const Tensor noisy = clean + (noise.unsqueeze(1) * torch::randn(clean.sizes()).to(device()));
    const auto share = [&](const Tensor& expected) {
      return score_matching_loss(expected, clean, noise).item<double>() / batches.size();
    };
    loss.model += share(loaded_->denoise(noisy, noise));
    loss.independent += share(ScoreNetworkImpl::expected_state(untrained->independent(noisy, noise)));
  }
  return loss;
}

}  // namespace archcast
