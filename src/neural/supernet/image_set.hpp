#pragma once

#include <array>
#include <cmath>

#include "core/runner.hpp"
#include "io/images.hpp"
#include "neural/torch.hpp"

namespace archcast::neural {

/// How an image becomes a square: its shorter side is resized to side / share with one of Pillow's filters, and its
/// centre is cut out.
struct Crop {
  int side = 0;
  double share = 1;
  /// OFA rounds the resized side up and filters bilinearly. Otherwise it is rounded down, and the filter is bicubic.
  bool as_ofa = false;

  double shorter_side() const { return as_ofa ? std::ceil(side / share) : std::floor(side / share); }
};

/// ImageNet's, for red, green and blue from 0 to 1.
inline constexpr std::array image_means{0.485F, 0.456F, 0.406F};
inline constexpr std::array image_deviations{0.229F, 0.224F, 0.225F};

/// The image's square as bytes [1, 3, side, side]. Throws a UserError if the file cannot be read.
Tensor read_square(const Path& file, Crop crop);

/// Calls `use` with each image's square as bytes [1, 3, side, side]. A file that cannot be read gets a warning and an
/// undefined tensor.
void read_squares(const Paths& files, Crop crop, const Runner& runner, const std::function<void(const Tensor&)>& use);

/// What a network takes: resized to `resolution`, scaled by ImageNet's mean and deviation, and channels last.
Tensor network_input(const Tensor& squares, int resolution);

/// Labelled images in memory.
struct ImageSet {
  Tensor squares;  ///< Bytes [images, 3, side, side].
  Tensor labels;   ///< [images]: positions in the list of classes.

  /// A class may have no files. Throws a UserError if none of a class's files can be read, or all do not fit in memory.
  static ImageSet read(const std::vector<io::ImageClass>& classes, Crop crop, const Runner& runner);

  std::int64_t size() const { return labels.size(0); }
  ImageSet select(const Tensor& indices) const { return {squares.index({indices}), labels.index({indices})}; }
  /// It does not wait for the device.
  ImageSet to(torch::Device device) const;
  /// So many images that their activations stay in the cache, but enough for batch statistics.
  static std::int64_t batch_size(int resolution) { return std::clamp((1 << 17) / (resolution * resolution), 32, 256); }
  /// As network_input() gives them, in batches of nearly equal size.
  std::vector<Tensor> batches(int resolution) const;
  std::uint64_t fingerprint() const;
};

}  // namespace archcast::neural
