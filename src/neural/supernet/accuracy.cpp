#include "neural/supernet/accuracy.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/statistics.hpp"
#include "neural/compute.hpp"
#include "neural/supernet/image_set.hpp"
#include "neural/supernet/supernet_file.hpp"

namespace archcast::neural {
namespace {

/// `count` files, taken from the classes in turn.
std::vector<io::ImageClass> spread_sample(std::vector<io::ImageClass> classes, std::size_t count) {
  Rng rng(0);
  rng.shuffle(classes);
  for (std::size_t index = 0; index < classes.size(); ++index) {
    Paths& files = classes[index].files;
    rng.shuffle(files);
    files.resize(std::min(files.size(), (count + classes.size() - 1 - index) / classes.size()));
  }
  return classes;
}

class SupernetScorer final : public SubnetScorer {
 public:
  SupernetScorer(const ScoringOptions& options, const space::SpaceSpec& space, const Runner& runner);

  const space::Space& space() const override { return supernet_.network->space(); }
  const Strings& classes() const override { return supernet_.classes; }
  const std::vector<int>& resolutions() const override { return supernet_.resolutions; }
  void load(const std::vector<data::Members>& tasks, int side) override;
  std::string fingerprint() const override;
  std::vector<TaskScore> score(const space::Architecture& architecture) override;
  std::vector<graph::WeightValues> calibrated_weights(const space::Architecture& architecture) override {
    return calibrated(architecture).weight_values();
  }
  double accuracy_of(const Classifier& classifier, int resolution) override;
  std::map<std::string, std::string> describe_images(int resolution) const override;

 private:
  /// OFA's own checkpoints name no resolutions. OFA scores each subnet on images that were cut for its resolution, and
  /// not shrunk from a larger square.
  bool is_official() const { return supernet_.resolutions.empty(); }
  void read_images(int side);
  RunnableNetwork calibrated(const space::Architecture& architecture);
  TaskScore score_task(const data::Members& task, const std::vector<float>& logits) const;

  Runner runner_;
  ComputeScope scope_;
  RandomScope random_;
  SupernetFile supernet_;
  Path held_out_folder_;
  std::vector<io::ImageClass> held_out_files_, needed_files_, calibration_files_;
  std::uint64_t calibration_fingerprint_ = 0;
  ImageSet held_out_, calibration_;
  std::vector<data::Members> tasks_;
  std::vector<Indices> images_of_;  ///< For each class, its rows of `held_out_`.
};

TaskScore SupernetScorer::score_task(const data::Members& task, const std::vector<float>& logits) const {
  std::array<double, 2> right{};
  std::array<double, 2> all{};
  std::size_t half = 0;
  for (const int truth : task) {
    for (const std::size_t image : images_of_[truth]) {
      const float* row = &logits[image * supernet_.outputs];
      right[half] += *std::ranges::max_element(task, {}, [row](int guess) { return row[guess]; }) == truth ? 100 : 0;
      ++all[std::exchange(half, 1 - half)];
    }
  }
  return {(right[0] + right[1]) / (all[0] + all[1]), {right[0] / all[0], right[1] / all[1]}};
}

SupernetScorer::SupernetScorer(const ScoringOptions& options, const space::SpaceSpec& space, const Runner& runner)
    : runner_(runner), scope_(runner), random_(torch::kCPU), supernet_(SupernetFile::read(options.supernet, space)) {
  supernet_.network->to(scope_.device());
  held_out_folder_ = io::find_part(options.images, {"test", "val", "valid"}).value_or(options.images);
  held_out_files_ = io::list_image_classes(held_out_folder_);
  const auto train = options.train_images.empty() ? io::find_part(options.images, {"train"}) : options.train_images;
  if (!train) {
    fail("{}: it has no folder \"train\" to calibrate batch norms on; name the training images with {}",
         options.images.string(), option_name("train-images"));
  }
  const auto train_files = io::list_image_classes(*train);
  calibration_files_ = spread_sample(train_files, options.calibration);
  if (!supernet_.classes.empty()) return;
  if (train_files.size() != supernet_.outputs) {
    fail("{}: it has {}, and {} has {} outputs, which are taken to be the class folders in name order", train->string(),
         count_of(train_files.size(), "class"), options.supernet.string(), supernet_.outputs);
  }
  for (const io::ImageClass& images : train_files) supernet_.classes.push_back(images.name);
}

void SupernetScorer::load(const std::vector<data::Members>& tasks, int side) {
  tasks_ = tasks;
  std::set<int> needed;
  for (const data::Members& task : tasks) needed.insert(task.begin(), task.end());
  needed_files_.assign(classes().size(), {});
  Strings missing;
  for (const int label : needed) {
    const auto found = std::ranges::find(held_out_files_, classes()[label], &io::ImageClass::name);
    if (found == held_out_files_.end())
      missing.push_back(classes()[label]);
    else
      needed_files_[label] = *found;
  }
  if (!missing.empty())
    fail("{}: it has no images of the supernet's {}", held_out_folder_.string(),
         (missing.size() == 1 ? "class " : "classes ") + listing(missing, "and"));
  read_images(side);
  calibration_fingerprint_ = calibration_.fingerprint();
}

void SupernetScorer::read_images(int side) {
  const Crop crop{side, supernet_.crop_share, is_official()};
  held_out_ = {};  // The old images go first, since two sets may not fit in memory.
  held_out_ = ImageSet::read(needed_files_, crop, runner_).to(scope_.device());
  // Each batch must mix the classes, or the variance within it would be too small.
  const ImageSet calibration = ImageSet::read(calibration_files_, crop, runner_);
  seed_device(torch::kCPU, 0);
  calibration_ = calibration.select(torch::randperm(calibration.size())).to(scope_.device());
  images_of_.assign(classes().size(), {});
  std::size_t image = 0;
  for (const auto label : to_vector<std::int64_t>(held_out_.labels)) images_of_[label].push_back(image++);
}

std::string SupernetScorer::fingerprint() const {
  std::uint64_t hash = mix_seed(supernet_.fingerprint, calibration_fingerprint_);
  for (const io::ImageClass& images : held_out_files_) {
    for (const Path& file : images.files) hash = archcast::fingerprint(images.name + file.filename().string(), hash);
  }
  return fmt::format("s{:08x}", hash >> 32U);
}

RunnableNetwork SupernetScorer::calibrated(const space::Architecture& architecture) {
  const int resolution = space().resolution(architecture.numbers);
  if (is_official() && held_out_.squares.size(2) != resolution) read_images(resolution);
  supernet_.network->calibrate(architecture, calibration_.batches(resolution));
  return supernet_.network->subnet(architecture);
}

double SupernetScorer::accuracy_of(const Classifier& classifier, int resolution) {
  const torch::NoGradGuard no_grad;
  std::vector<float> logits;
  for (const Tensor& squares : held_out_.squares.split(ImageSet::batch_size(resolution))) {
    runner_.throw_if_cancelled();
    const Tensor images = network_input(squares, resolution);
    std::ranges::copy(classifier(to_vector<float>(images), images.sizes().vec()), std::back_inserter(logits));
  }
  return score_task(tasks_.front(), logits).accuracy;
}

std::map<std::string, std::string> SupernetScorer::describe_images(int resolution) const {
  const Crop crop{is_official() ? resolution : static_cast<int>(held_out_.squares.size(2)), supernet_.crop_share,
                  is_official()};
  std::string steps = fmt::format("Resize the shorter side to {} ({}), crop the centre to {}", crop.shorter_side(),
                                  crop.as_ofa ? "bilinear" : "bicubic", crop.side);
  if (crop.side != resolution) steps += fmt::format(", resize that to {} (bilinear)", resolution);
  return {{"preprocessing", steps + ", divide the RGB values by 255, subtract mean and divide by std"},
          {"crop_share", format_number(supernet_.crop_share)},
          {"mean", fmt::format("[{}]", fmt::join(image_means, ", "))},
          {"std", fmt::format("[{}]", fmt::join(image_deviations, ", "))}};
}

std::vector<TaskScore> SupernetScorer::score(const space::Architecture& architecture) {
  const torch::NoGradGuard no_grad;
  const int resolution = space().resolution(architecture.numbers);
  const RunnableNetwork network = calibrated(architecture);
  std::vector<Tensor> parts;
  for (const Tensor& squares : held_out_.squares.split(ImageSet::batch_size(resolution)))
    parts.push_back(network.forward_quickly(network_input(squares, resolution)));
  const auto logits = to_vector<float>(torch::cat(parts));
  std::vector<TaskScore> scores;
  scores.reserve(tasks_.size());
  for (const data::Members& task : tasks_) scores.push_back(score_task(task, logits));
  return scores;
}

}  // namespace

std::unique_ptr<SubnetScorer> make_subnet_scorer(const ScoringOptions& options, const space::SpaceSpec& space,
                                                 const Runner& runner) {
  return std::make_unique<SupernetScorer>(options, space, runner);
}

}  // namespace archcast::neural
