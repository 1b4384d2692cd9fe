#pragma once

#include <future>
#include <span>
#include <string>
#include <vector>

#include "neural/ranks/ranks.hpp"
#include "neural/supernet/image_set.hpp"

namespace archcast::neural {

/// Labelled images that stay on disk, and are decoded by worker threads when they are needed.
class ImageFiles {
 public:
  /// The first rank reads each file once. Those that it cannot read are left out, with a warning. Throws a UserError if
  /// that leaves a class with none.
  ImageFiles(const std::vector<io::ImageClass>& classes, Crop crop, int workers, const Ranks& ranks,
             const Runner& runner);

  std::int64_t size() const { return std::ssize(files_); }
  /// Of the squares and the labels. Only the first rank has it.
  std::uint64_t fingerprint() const { return fingerprint_; }

  /// Starts to read the images at `positions`. The result is on the CPU, and must not outlive this object.
  std::future<ImageSet> read(const Tensor& positions) const;
  /// Calls `use` with each of the batches in turn, while the next is read.
  void for_each(const std::vector<Tensor>& batches, const std::function<void(const ImageSet&)>& use) const;

 private:
  /// Says which of the files can be read, and adds those to the fingerprint.
  Tensor check(std::span<const Path> files, const Runner& runner);

  Crop crop_;
  int workers_;
  std::vector<std::string> files_;
  std::vector<std::int64_t> labels_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace archcast::neural
