#include "measure/accuracy.hpp"

#include "core/error.hpp"
#include "train/image_set.hpp"
#include "train/supernet_file.hpp"

namespace archcast {
namespace {

/// `count` files, taken from the classes in turn.
std::vector<ImageClass> spread_sample(std::vector<ImageClass> classes, std::size_t count) {
  Rng rng(0);
  rng.shuffle(classes);
  for (std::size_t index = 0; index < classes.size(); ++index) {
    Paths& files = classes[index].files;
    rng.shuffle(files);
    files.resize(std::min(files.size(), (count + classes.size() - 1 - index) / classes.size()));
  }
  return classes;
}

}  // namespace

struct SubnetScorer::State {
  torch::Device device;
  SupernetFile supernet;
  Path held_out_folder;
  std::vector<ImageClass> held_out_files, calibration_files;
  ImageSet held_out, calibration;
  std::vector<Members> tasks;
  std::vector<std::vector<std::size_t>> images_of;  ///< For each class, its rows of `held_out`.

  TaskScore score(const Members& task, const std::vector<float>& logits) const {
    std::array<double, 2> right{};
    std::array<double, 2> all{};
    std::size_t half = 0;
    for (const int truth : task) {
      for (const std::size_t image : images_of[truth]) {
        const float* row = &logits[image * supernet.outputs];
        right[half] += *std::ranges::max_element(task, {}, [row](int guess) { return row[guess]; }) == truth ? 100 : 0;
        ++all[std::exchange(half, 1 - half)];
      }
    }
    return {(right[0] + right[1]) / (all[0] + all[1]), {right[0] / all[0], right[1] / all[1]}};
  }
};

SubnetScorer::SubnetScorer(const ScoringOptions& options, const SpaceSpec& space, const ComputeOptions& compute)
    : state_(std::make_unique<State>(prepare_device(compute), SupernetFile::read(options.supernet, space))) {
  State& state = *state_;
  state.supernet.network->to(state.device);
  state.held_out_folder = find_part(options.images, {"test", "val", "valid"}).value_or(options.images);
  state.held_out_files = list_image_classes(state.held_out_folder);
  const auto train = options.train_images.empty() ? find_part(options.images, {"train"}) : options.train_images;
  if (!train) {
    fail("{}: it has no folder \"train\" to calibrate batch norms on; name the training images with --train-images",
         options.images.string());
  }
  const auto train_files = list_image_classes(*train);
  state.calibration_files = spread_sample(train_files, options.calibration);
  if (!state.supernet.classes.empty()) return;
  if (train_files.size() != state.supernet.outputs) {
    fail("{}: it has {}, and {} has {} outputs, which are taken to be the class folders in name order", train->string(),
         count_of(train_files.size(), "class"), options.supernet.string(), state.supernet.outputs);
  }
  for (const ImageClass& images : train_files) state.supernet.classes.push_back(images.name);
}

SubnetScorer::~SubnetScorer() = default;
const Space& SubnetScorer::space() const { return state_->supernet.network->space(); }
const Strings& SubnetScorer::classes() const { return state_->supernet.classes; }
const std::vector<int>& SubnetScorer::resolutions() const { return state_->supernet.resolutions; }

void SubnetScorer::load(const std::vector<Members>& tasks, int side) {
  State& state = *state_;
  state.tasks = tasks;
  std::set<int> needed;
  for (const Members& task : tasks) needed.insert(task.begin(), task.end());
  std::vector<ImageClass> files(classes().size());
  Strings missing;
  for (const int label : needed) {
    const auto found = std::ranges::find(state.held_out_files, classes()[label], &ImageClass::name);
    if (found == state.held_out_files.end())
      missing.push_back(classes()[label]);
    else
      files[label] = *found;
  }
  if (!missing.empty())
    fail("{}: it has no images of the supernet's {}", state.held_out_folder.string(),
         (missing.size() == 1 ? "class " : "classes ") + listing(missing, "and"));
  state.held_out = ImageSet::read(files, side, state.supernet.crop_share).to(state.device);
  // Each batch must mix the classes, or the variance within it would be too small.
  const ImageSet calibration = ImageSet::read(state.calibration_files, side, state.supernet.crop_share);
  seed_device(torch::kCPU, 0);
  state.calibration = calibration.select(torch::randperm(calibration.size())).to(state.device);
  state.images_of.assign(classes().size(), {});
  std::size_t image = 0;
  for (const auto label : to_vector<std::int64_t>(state.held_out.labels)) state.images_of[label].push_back(image++);
}

std::string SubnetScorer::fingerprint() const {
  std::uint64_t hash = mix_seed(state_->supernet.fingerprint, state_->calibration.fingerprint());
  for (const ImageClass& images : state_->held_out_files) {
    for (const Path& file : images.files) hash = archcast::fingerprint(images.name + file.filename().string(), hash);
  }
  return fmt::format("s{:08x}", hash >> 32U);
}

std::vector<TaskScore> SubnetScorer::score(const Architecture& architecture) {
  const State& state = *state_;
  const torch::NoGradGuard no_grad;
  state.supernet.network->calibrate(architecture, state.calibration.batches(architecture.resolution));
  const RunnableNetwork network = state.supernet.network->subnet(architecture);
  std::vector<Tensor> parts;
  for (const Tensor& squares : state.held_out.squares.split(ImageSet::batch_size(architecture.resolution)))
    parts.push_back(network.forward_quickly(network_input(squares, architecture.resolution)));
  const auto logits = to_vector<float>(torch::cat(parts));
  std::vector<TaskScore> scores;
  scores.reserve(state.tasks.size());
  for (const Members& task : state.tasks) scores.push_back(state.score(task, logits));
  return scores;
}

std::function<void(const Architecture&, const Path&)> subnet_writer(const Path& supernet, const Space& space) {
  const auto network = SupernetFile::read(supernet, space.spec()).network;
  if (network->space().spec() != space.spec())
    fail("{}: it is a supernet of {}; add --space {}", supernet.string(), network->space().name(),
         network->space().name());
  return [network](const Architecture& architecture, const Path& file) {
    network->subnet(architecture).save(file, architecture.resolution);
  };
}

}  // namespace archcast
