#include "neural/supernet/embedding.hpp"

#include "core/error.hpp"
#include "core/random.hpp"
#include "io/weights.hpp"
#include "neural/compute.hpp"
#include "neural/runtime/runnable.hpp"
#include "neural/supernet/image_set.hpp"

namespace archcast::neural {
namespace {

constexpr int feature_width = 512;
constexpr double crop_share = 0.95;

/// The graph, and for each convolution's id, the names that it and its batch norm have in torchvision and timm.
struct ResNet18 {
  graph::GraphBuilder graph;  ///< It is complete once the constructor has run.
  std::map<int, std::pair<std::string, std::string>> names;

  explicit ResNet18(int size) : graph(size, 3) {
    int x = conv("conv1", "bn1", graph::PlacedLayer::image, 64, 7, 2, graph::Activation::relu);
    x = graph.append({.op = graph::Op::max_pool2d, .out_c = 0, .kernel = 3, .stride = 2, .padding = 1}, {x});
    for (int block = 0; block < 8; ++block) {
      const std::string name = fmt::format("layer{}.{}.", 1 + (block / 2), block % 2);
      const int channels = 64 << (block / 2);
      const int stride = channels == graph.channels(x) ? 1 : 2;
      int y = conv(name + "conv1", name + "bn1", x, channels, 3, stride, graph::Activation::relu);
      y = conv(name + "conv2", name + "bn2", y, channels, 3, 1, graph::Activation::none);
      if (stride == 2)
        x = conv(name + "downsample.0", name + "downsample.1", x, channels, 1, 2, graph::Activation::none);
      x = graph.apply(graph::Op::add, {y, x}, graph::Activation::relu);
    }
    graph.apply(graph::Op::global_pool, {x});
  }

  int conv(const std::string& name, const std::string& norm, int x, int channels, int kernel, int stride,
           graph::Activation activation) {
    const int id = graph.conv_bn(x, channels, kernel, stride, activation);
    names[id] = {name, norm};
    return id;
  }
};

class Extraction {
 public:
  Extraction(const Path& weights, int size, torch::Device device)
      : file_(weights),
        arrays_(io::read_weights(weights)),
        model_(size),
        device_(device),
        network_(std::move(model_.graph).finish(),
                 [this](const graph::Layer& layer, int id) { return folded(layer, id); }) {}

  /// It names the weights by their values, so that a copy in another format or place counts as the same.
  std::string name() const { return fmt::format("resnet18 {:016x}", hash_); }

  std::vector<float> run(const std::vector<Tensor>& images) const {
    return to_vector<float>(network_.forward(network_input(torch::cat(images).to(device_), images.front().size(2))));
  }

 private:
  Tensor tensor(const std::string& name, const std::vector<std::int64_t>& shape) {
    const auto array = arrays_.find(name);
    if (array == arrays_.end() || array->second.shape != shape) {
      fail("{}: these are not ResNet-18's weights: the tensor {} of shape {} is missing", file_.string(), name,
           c10::str(torch::IntArrayRef(shape)));
    }
    for (const double value : array->second.values) hash_ = mix_seed(hash_, std::bit_cast<std::uint64_t>(value));
    return to_tensor(array->second.values, shape);
  }

  LayerWeights folded(const graph::Layer& layer, int id) {
    if (!layer.has_weights()) return {};
    const auto& [conv, norm] = model_.names.at(id);
    std::vector<Tensor> parts{tensor(conv + ".weight", weight_shape(layer))};
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"})
      parts.push_back(tensor(norm + part, {layer.out_c}));
    const auto [scale, shift] = fold_batch_norm(parts[1], parts[2], parts[3], parts[4]);
    return {(parts[0] * scale.view({-1, 1, 1, 1}))
                .to(device_, torch::kFloat32)
                .contiguous(torch::MemoryFormat::ChannelsLast),
            shift.to(device_, torch::kFloat32)};
  }

  Path file_;
  io::NamedArrays arrays_;
  ResNet18 model_;
  torch::Device device_;
  std::uint64_t hash_ = 0;
  RunnableNetwork network_;
};

}  // namespace

Embedding embed_with_resnet18(const Path& folder, const EmbeddingOptions& options, const Runner& runner) {
  const ComputeScope scope(runner);
  auto classes = io::list_image_classes(folder);
  if (classes.size() < 2) fail("{}: a task needs two class folders or more", folder.string());
  const c10::InferenceMode inference;
  const Extraction extraction(io::find_weights(options.weights), options.size, scope.device());
  Embedding result{{{extraction.name(), fmt::format("bicubic, centre crop of {} at {}, ImageNet mean and deviation",
                                                    options.size, crop_share)}}};

  Rng rng(options.seed);
  std::size_t total = 0;
  for (io::ImageClass& images : classes) {
    if (options.per_class > 0 && images.files.size() > options.per_class) {
      rng.shuffle(images.files);
      images.files.resize(options.per_class);
      std::ranges::sort(images.files);
    }
    total += images.files.size();
  }
  Progress progress(runner, "embedding", total);
  for (const io::ImageClass& images : classes) {
    std::vector<float> features;
    std::vector<Tensor> batch;
    const auto flush = [&] {
      if (!batch.empty()) std::ranges::copy(extraction.run(std::exchange(batch, {})), std::back_inserter(features));
    };
    read_squares(images.files, {options.size, crop_share}, runner, [&](const Tensor& square) {
      if (square.defined())
        batch.push_back(square);
      else
        ++result.skipped;
      if (batch.size() == 32) flush();
      progress.advance();
    });
    flush();
    with_place([&] { return folder.string(); },
               [&] { result.features.add_class(images.name, features, feature_width); });
  }
  return result;
}

}  // namespace archcast::neural
