#include "neural/supernet/supernet_training.hpp"

#include <numeric>

#include "core/error.hpp"
#include "neural/compute.hpp"
#include "neural/supernet/image_set.hpp"
#include "neural/supernet/supernet_file.hpp"
#include "neural/training/loop.hpp"

namespace archcast::neural {
namespace {

/// A random crop of 70% to 100% of each side, shifted by up to a tenth more than fits, and flipped half the time.
Tensor augment(const Tensor& squares) {
  const Tensor x = squares.to(torch::kFloat32);
  const auto draws = torch::rand({4, x.size(0)}, x.options()).unbind();
  const Tensor scale = 0.7 + (0.3 * draws[0]);
  const Tensor flip = torch::where(draws[1] < 0.5, -scale, scale);
  const auto shift = [&](const Tensor& draw) { return ((2 * draw) - 1) * (1.1 - scale); };
  const Tensor zero = torch::zeros_like(scale);
  const Tensor maps = torch::stack({flip, zero, shift(draws[2]), zero, scale, shift(draws[3])}, 1).view({-1, 2, 3});
  constexpr int bilinear = 0;
  constexpr int reflection = 2;
  return torch::grid_sampler(x, torch::affine_grid_generator(maps, x.sizes(), false), bilinear, reflection, false);
}

class SupernetObjective final : public Objective {
 public:
  SupernetObjective(const SupernetFile& supernet, ImageSet train, ImageSet valid, const SupernetTraining& options)
      : network_(*supernet.network),
        resolutions_(supernet.resolutions),
        train_(std::move(train)),
        valid_(std::move(valid)),
        options_(options) {}

  torch::nn::Module& model() override { return network_; }
  std::int64_t size() const override { return train_.size(); }

  bool repeats_itself() const override { return false; }
  bool has_small_operators() const override { return false; }

  Tensor loss(const Tensor& indices) override {
    Rng rng(at::globalContext().defaultGenerator(indices.device()).current_seed());
    const ImageSet batch = train_.select(indices);
    const int resolution = rng.pick(resolutions_);
    const Tensor images = network_input(augment(batch.squares), resolution);
    const Tensor teacher =
        network_.forward(network_.space().at_resolution(network_.space().shape().largest, resolution), images);
    const std::int64_t classes = teacher.size(1);
    const Tensor truth = (0.9 * torch::one_hot(batch.labels, classes)) + (0.1 / classes);
    const Tensor target = torch::lerp(truth, teacher.detach().softmax(1), options_.distillation);
    Tensor sum = torch::cross_entropy_loss(teacher, truth);
    for (int subnet = 0; subnet < options_.subnets; ++subnet)
      sum = sum + torch::cross_entropy_loss(
                      network_.forward(network_.space().at_resolution(network_.space().sample(rng).choices, resolution),
                                       images),
                      target);
    return sum / (1 + options_.subnets);
  }

  /// Of the same sampled subnets each time, one for each batch.
  double validation_loss() override {
    Rng rng(0);
    double sum = 0;
    for (const Tensor& indices :
         torch::arange(valid_.size(), valid_.labels.options()).tensor_split(1 + (valid_.size() / 100))) {
      const ImageSet batch = valid_.select(indices);
      const space::Choices choices = network_.space().sample(rng).choices;
      const int resolution = rng.pick(resolutions_);
      const Tensor logits = network_.forward(network_.space().at_resolution(choices, resolution),
                                             network_input(batch.squares, resolution));
      sum += torch::cross_entropy_loss(logits, batch.labels).item<double>() * batch.size();
    }
    return sum / valid_.size();
  }

  /// In percent. It leaves the subnet's statistics in the supernet.
  double accuracy(const space::Choices& choices, int resolution) {
    const space::Architecture subnet = network_.space().at_resolution(choices, resolution);
    const torch::NoGradGuard no_grad;
    const Tensor first = torch::arange(std::min<std::int64_t>(train_.size(), 1000), train_.labels.options());
    network_.calibrate(subnet, train_.select(first).batches(resolution));
    const RunnableNetwork runnable = network_.subnet(subnet);
    auto guesses = valid_.batches(resolution);
    for (Tensor& batch : guesses) batch = runnable.forward_quickly(batch).argmax(1);
    return 100.0 * torch::cat(guesses).eq(valid_.labels).sum().item<double>() / valid_.size();
  }

 private:
  Supernet& network_;
  std::vector<int> resolutions_;
  ImageSet train_, valid_;
  const SupernetTraining& options_;
};

/// Takes all of `start`'s tensors, except for a classifier of other classes.
void start_from(const SupernetFile& start, const SupernetFile& supernet, const Path& file) {
  if (!start.network->space().spec().is_kind_of(supernet.network->space().spec())) {
    fail("{}: it is a supernet of {}, and the config's space is {}", file.string(), start.network->space().name(),
         supernet.network->space().name());
  }
  const bool same_classes =
      start.classes.empty() ? start.outputs == supernet.outputs : start.classes == supernet.classes;
  const torch::NoGradGuard no_grad;
  const auto& state = supernet.network->state();
  for (std::size_t at = 0; at < state.size(); ++at) {
    if (same_classes || !state[at].first.starts_with("classifier."))
      state[at].second.copy_(start.network->state()[at].second);
  }
}

/// The first choice that each node has, which is an empty node where it may be one.
space::Choices smallest(const space::Space& space) {
  space::Choices ops;
  for (const space::Choices& choices : space.shape().choices) ops.push_back(choices.front());
  return ops;
}

}  // namespace

SupernetResult train_supernet_on_images(const space::SpacePtr& space, const SupernetTraining& options,
                                        const std::function<Path(std::uint64_t)>& start,
                                        const model::TrainingRun& run) {
  const ComputeScope scope(run.runner);
  const torch::Device device = scope.device();
  const RandomScope random(device);
  const auto classes = io::list_image_classes(io::find_part(options.images, {"train"}).value_or(options.images));
  if (classes.size() < 2) fail("{}: a supernet needs two class folders or more", options.images.string());
  seed_device(torch::kCPU, run.seed);
  SupernetFile supernet{.network = std::make_shared<Supernet>(space, classes.size()),
                        .outputs = static_cast<int>(classes.size()),
                        .resolutions = options.resolutions.empty() ? space->resolutions() : options.resolutions,
                        .crop_share = 1};
  for (const io::ImageClass& images : classes) supernet.classes.push_back(images.name);
  if (!options.start.empty()) start_from(SupernetFile::read(options.start, space->spec()), supernet, options.start);
  supernet.network->to(device);

  const auto [least, most] = std::ranges::minmax(supernet.resolutions);
  const ImageSet all = ImageSet::read(classes, {most, supernet.crop_share}, run.runner);
  if (all.size() < 8) fail("{}: it has {} images, and a supernet needs 8 or more", options.images.string(), all.size());
  const Path file = start(all.fingerprint());
  std::vector<std::int64_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  Rng(run.seed).shuffle(order);
  const auto parts =
      to_tensor(order).tensor_split(std::vector{std::max<std::int64_t>(2, std::lround(options.valid * all.size()))});
  SupernetObjective objective(supernet, all.select(parts[1]).to(device), all.select(parts[0]).to(device), options);
  Trainer(objective, options.loop, run).train(model::supernet_stage);

  SupernetResult result{classes.size(), all.size(), parts[0].size(0)};
  // The largest comes last, since the file keeps its statistics.
  for (const auto& [name, ops] : {std::pair{"smallest", smallest(*space)}, {"largest", space->shape().largest}}) {
    for (const int resolution : std::set{least, most})
      result.subnets.push_back({name, resolution, objective.accuracy(ops, resolution)});
  }
  supernet.write(file);
  return result;
}

}  // namespace archcast::neural
