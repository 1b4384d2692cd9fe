#include "neural/supernet/supernet_training.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "neural/compute.hpp"
#include "neural/supernet/supernet_objective.hpp"

namespace archcast::neural {
namespace {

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

/// On the CPU, with the same weights on every rank.
SupernetFile untrained_supernet(const space::SpacePtr& space, const std::vector<io::ImageClass>& classes,
                                const SupernetTraining& options, std::uint64_t seed) {
  seed_device(torch::kCPU, seed);
  SupernetFile supernet{.network = std::make_shared<Supernet>(space, classes.size()),
                        .outputs = static_cast<int>(classes.size()),
                        .resolutions = options.resolutions.empty() ? space->resolutions() : options.resolutions,
                        .crop_share = 1};
  for (const io::ImageClass& images : classes) supernet.classes.push_back(images.name);
  if (!options.start.empty()) start_from(SupernetFile::read(options.start, space->spec()), supernet, options.start);
  return supernet;
}

SupernetObjective::Split split_images(std::int64_t images, const SupernetTraining& options, std::uint64_t seed) {
  if (images < 8) fail("{}: it has {} images, and a supernet needs 8 or more", options.images.string(), images);
  std::vector<std::int64_t> order(images);
  std::iota(order.begin(), order.end(), 0);
  Rng(seed).shuffle(order);
  const std::int64_t held_out = std::max<std::int64_t>(2, std::lround(options.valid * images));
  return {.train = to_tensor(order).slice(0, held_out), .valid = to_tensor(order).slice(0, 0, held_out)};
}

std::optional<SupernetResult> train_as_rank(const Ranks& ranks, int workers, const space::SpacePtr& space,
                                            const SupernetTraining& options,
                                            const std::function<Path(std::uint64_t)>& start,
                                            const model::TrainingRun& run) {
  const ComputeScope scope(run.runner);
  const RandomScope random(scope.device());
  const auto classes = io::list_image_classes(io::find_part(options.images, {"train"}).value_or(options.images));
  if (classes.size() < 2) fail("{}: a supernet needs two class folders or more", options.images.string());
  const SupernetFile supernet = untrained_supernet(space, classes, options, run.seed);
  supernet.network->to(scope.device());

  const auto [least, most] = std::ranges::minmax(supernet.resolutions);
  const ImageFiles images(classes, {most, supernet.crop_share}, workers, ranks, run.runner);
  const SupernetObjective::Split split = split_images(images.size(), options, run.seed);
  if (const auto batch = std::min<std::size_t>(options.loop.batch, split.train.size(0)); batch < 2 * ranks.count())
    fail("a batch has {} images, and each of {} ranks needs 2 or more; raise supernet.train.batch", batch,
         ranks.count());
  const Path file = ranks.is_first() ? start(images.fingerprint()) : Path();
  if (!ranks.is_first()) run.journal.start_as_secondary_rank();

  SupernetObjective objective(supernet, images, split, options, ranks);
  if (options.freeze_norms) objective.calibrate(space->shape().largest, most);
  model::Journal keeps_nothing;
  Trainer(objective, options.loop, {run.runner, ranks.is_first() ? run.journal : keeps_nothing, run.seed}, ranks)
      .train(model::supernet_stage);
  ranks.leave();
  if (!ranks.is_first()) return std::nullopt;

  SupernetResult result{classes.size(), images.size(), split.valid.size(0)};
  // The largest comes last, since the file keeps its statistics.
  for (const auto& [name, ops] : {std::pair{"smallest", smallest(*space)}, {"largest", space->shape().largest}}) {
    for (const int resolution : std::set{least, most})
      result.subnets.push_back({name, resolution, objective.accuracy(ops, resolution)});
  }
  supernet.write(file);
  return result;
}

}  // namespace

std::optional<SupernetResult> train_supernet_on_images(const space::SpacePtr& space, const SupernetTraining& options,
                                                       const std::function<Path(std::uint64_t)>& start,
                                                       const model::TrainingRun& run) {
  const Ranks ranks = Ranks::join(options.job, choose_device(run.runner), run.runner);
  SilentObserver silencer(run.runner);  // The first rank speaks for the others.
  Runner runner = run.runner;
  if (!ranks.is_first()) runner.observer = &silencer;

  int workers = runner.threads;
  if (runner.threads == 0) {
    workers = std::max(1, thread_count(0) / ranks.ranks_sharing_cores());
    runner.threads = std::min(workers, at::get_num_threads());
  }
  return train_as_rank(ranks, workers, space, options, start, {runner, run.journal, run.seed});
}

}  // namespace archcast::neural
