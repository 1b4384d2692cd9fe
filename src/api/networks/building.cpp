#include "api/networks/building.hpp"

#include <numeric>

#include <cstring>
#include "api/backend.hpp"
#include "core/parallel.hpp"
#include "graph/onnx_files.hpp"
#include "io/images.hpp"

namespace archcast::api {

NetworkBuilder::NetworkBuilder(BuildOptions options, space::SpacePtr space, Runner runner)
    : options_(std::move(options)), space_(std::move(space)), runner_(std::move(runner)) {
  space_->check_layers();
  if (options_.format == NetworkFormat::torchscript) require_backend("writing TorchScript");
  neural::ScoringOptions& weights = options_.weights;
  if (weights.supernet.empty()) return;
  if (weights.images.empty()) {
    uncalibrated_ = require_backend("a supernet").uncalibrated_weights(*space_, weights.supernet);
    return;
  }
  if (weights.train_images.empty() && !io::find_part(weights.images, {"train"}) &&
      !io::find_part(weights.images, {"test", "val", "valid"})) {
    runner_.note("{} has no folders train and test, so the same images set the batch norms and give the accuracy",
                 weights.images.string());
    weights.train_images = weights.images;
  }
  scorer_ = require_backend("a supernet").open_supernet(weights, space_->spec(), runner_);
}

void NetworkBuilder::prepare(std::span<const space::Architecture> architectures) {
  if (!scorer_) return;
  // These are the images of `measure accuracy`, so that both give one accuracy.
  int side = 0;
  for (const int resolution : resolutions()) side = std::max(side, resolution);
  for (const space::Architecture& architecture : architectures)
    side = std::max(side, space().resolution(architecture.numbers));
  if (const std::vector<int> trained = resolutions(); !trained.empty()) {
    const auto [least, most] = std::ranges::minmax(trained);
    const auto beyond = std::ranges::count_if(architectures, [&](const space::Architecture& one) {
      return space().resolution(one.numbers) < least || space().resolution(one.numbers) > most;
    });
    if (beyond > 0)
      runner_.warn(
          "the supernet was trained at resolutions from {} to {}, so expect poor accuracy from the {} beyond those",
          least, most, count_of(beyond, "network"));
  }
  data::Members all_classes(scorer_->classes().size());
  std::iota(all_classes.begin(), all_classes.end(), 0);
  scorer_->load({all_classes}, side);
}

double NetworkBuilder::write(const space::Architecture& architecture, const Path& file) {
  const graph::Graph graph = space().build_graph(architecture);
  graph::WeightedNetwork network = graph::with_random_weights(graph.layers, options_.batch, options_.seed);
  network.metadata = {{"space", space().name()},
                      {"arch", space().format(architecture.choices)},
                      {"input_size", fmt::format("[3, {0}, {0}]", graph.resolution())},
                      {"weights", "random"}};
  if (uncalibrated_) {
    network.weights = uncalibrated_(architecture);
    network.metadata["weights"] = "supernet, not calibrated";
  } else if (scorer_) {
    network.weights = scorer_->calibrated_weights(architecture);
    network.metadata["weights"] = "supernet, calibrated";
    network.metadata["classes"] = dump(scorer_->classes(), -1);
    network.metadata.merge(scorer_->describe_images(graph.resolution()));
  }
  write_file(file, options_.format == NetworkFormat::onnx
                       ? graph::write_onnx(network)
                       : require_backend("writing TorchScript").torchscript_network(graph, network));
  return scorer_ ? scorer_->accuracy_of(open(file, network.input), graph.resolution()) : unmeasured;
}

neural::Classifier NetworkBuilder::open(const Path& file, const graph::Shape& input) {
  if (options_.format == NetworkFormat::torchscript) return require_backend("TorchScript").load_network(file);
  if (!onnx_runtime_) onnx_runtime_.emplace(engine::EngineOptions{.threads = thread_count(runner_.threads)});
  graph::Shape shape = input;
  shape.front() = std::max<std::int64_t>(shape.front(), 1);
  const auto session = std::make_shared<engine::OnnxSession>(
      *onnx_runtime_,
      engine::OnnxModel{file, {}, {{"image", graph::Array::random(graph::DataType::float32, shape, 0, 1, 0)}}});
  // The file takes one batch at a time, and the last may be short.
  return [session, batch = shape.front()](const std::vector<float>& images, const graph::Shape& all) {
    const std::size_t image_size = images.size() / all.front();
    std::vector<float> logits;
    for (std::int64_t first = 0; first < all.front(); first += batch) {
      const auto count = static_cast<std::size_t>(std::min(batch, all.front() - first));
      std::memcpy(session->input("image").data(), &images[first * image_size], count * image_size * sizeof(float));
      const std::string result = session->results().begin()->second.bytes;
      const std::size_t taken = count * (result.size() / batch / sizeof(float));
      logits.resize(logits.size() + taken);
      std::memcpy(&logits[logits.size() - taken], result.data(), taken * sizeof(float));
    }
    return logits;
  };
}

}  // namespace archcast::api
