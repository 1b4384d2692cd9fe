#include "neural/supernet/image_set.hpp"

#include <unistd.h>

#include "core/error.hpp"
#include "core/random.hpp"

namespace archcast::neural {
namespace {

Tensor square_image(io::Image image, Crop crop) {
  const int side = crop.side;
  Tensor x =
      torch::from_blob(image.pixels.data(), {1, image.height, image.width, 3}, torch::kUInt8).permute({0, 3, 1, 2});
  const double shorter = crop.shorter_side();
  const int least = std::min(image.height, image.width);
  if (std::max(image.height, image.width) > 100 * least) fail("it is over 100 times as long as it is wide");
  // Pillow resizes the width and then the height, and rounds to bytes after each.
  for (const int axis : {3, 2}) {
    std::array<std::int64_t, 2> sides{x.size(2), x.size(3)};
    const auto length = sides[axis - 2] = static_cast<std::int64_t>(shorter * x.size(axis) / least);
    x = x.to(torch::kFloat32);
    x = crop.as_ofa ? torch::_upsample_bilinear2d_aa(x, sides, false) : torch::_upsample_bicubic2d_aa(x, sides, false);
    x = (x.narrow(axis, static_cast<std::int64_t>(std::nearbyint((length - side) / 2.0)), side) + 0.5)
            .floor()
            .clamp(0, 255);
  }
  return x.to(torch::kUInt8);
}

}  // namespace

Tensor read_square(const Path& file, Crop crop) {
  io::Image image = io::read_image(file);
  return with_place([&] { return file.string(); }, [&] { return square_image(std::move(image), crop); });
}

void read_squares(const Paths& files, Crop crop, const Runner& runner, const std::function<void(const Tensor&)>& use) {
  for (const Path& file : files) {
    Tensor square;
    try {
      square = read_square(file, crop);
    } catch (const UserError& error) {
      runner.warn("skipped {}", error.what());
    }
    use(square);
  }
}

Tensor network_input(const Tensor& squares, int resolution) {
  Tensor x = squares.to(torch::kFloat32);
  if (x.size(2) != resolution) x = torch::_upsample_bilinear2d_aa(x, {resolution, resolution}, false);
  const auto by_channel = [&](const std::array<float, 3>& values) {
    const Tensor channels = x.new_empty({3, 1, 1});  // It is filled in place, since a copy would make a GPU wait.
    for (std::int64_t channel = 0; channel < 3; ++channel) channels[channel].fill_(values[channel]);
    return channels;
  };
  x = ((x / 255) - by_channel(image_means)) / by_channel(image_deviations);
  return x.contiguous(torch::MemoryFormat::ChannelsLast);
}

ImageSet ImageSet::read(const std::vector<io::ImageClass>& classes, Crop crop, const Runner& runner) {
  const int side = crop.side;
  std::int64_t total = 0;
  for (const io::ImageClass& images : classes) total += std::ssize(images.files);
  const double bytes = 3.0 * side * side * total;
  if (bytes > 0.4 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) {
    fail("{} images of {}×{} take {:.0f} GB, which is too much for this machine; use fewer, or lower resolutions",
         total, side, side, bytes / 1e9);
  }
  const Tensor squares = torch::empty({total, 3, side, side}, torch::kUInt8);
  std::vector<std::int64_t> labels;
  Progress progress(runner, "reading images", total);
  for (std::int64_t label = 0; label < classes.size(); ++label) {
    const std::size_t before = labels.size();
    read_squares(classes[label].files, crop, runner, [&](const Tensor& square) {
      progress.advance();
      if (!square.defined()) return;
      squares.narrow(0, std::ssize(labels), 1).copy_(square);
      labels.push_back(label);
    });
    if (labels.size() == before && !classes[label].files.empty())
      fail("{}: none of this class's images can be read", classes[label].files.front().parent_path().string());
  }
  return {squares.narrow(0, 0, std::ssize(labels)), to_tensor(labels)};
}

ImageSet ImageSet::to(torch::Device device) const {
  const auto moved = [&](const Tensor& tensor) {
    // CUDA copies in the background only from pinned memory.
    return (device.is_cuda() && tensor.is_cpu() ? tensor.pin_memory() : tensor).to(device, /*non_blocking=*/true);
  };
  return {moved(squares), moved(labels)};
}

std::vector<Tensor> ImageSet::batches(int resolution) const {
  const std::int64_t most = batch_size(resolution);
  auto parts = squares.tensor_split((size() + most - 1) / most);
  for (Tensor& part : parts) part = network_input(part, resolution);
  return parts;
}

std::uint64_t ImageSet::fingerprint() const {
  std::uint64_t hash = 0;
  for (const Tensor& part : {squares.cpu().contiguous(), labels.cpu().contiguous()})
    hash = archcast::fingerprint({static_cast<const char*>(part.const_data_ptr()), part.nbytes()}, hash);
  return hash;
}

}  // namespace archcast::neural
