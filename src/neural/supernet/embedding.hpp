#pragma once

#include <string>

#include "core/files.hpp"
#include "core/runner.hpp"
#include "data/tasks.hpp"

namespace archcast::neural {

struct EmbeddingOptions {
  std::string weights = "timm/resnet18.a1_in1k";  ///< A file, or a name in the Hugging Face cache.
  int size = 224;
  int per_class = 0;  ///< If not 0, a seeded choice of so many images from each class.
  std::uint64_t seed = 0;
};

struct Embedding {
  data::ClassFeatures features;
  std::size_t skipped = 0;  ///< Images that could not be read. Each gets a warning.
};

/// ResNet-18's pooled features for a folder of class folders. Images are prepared as timm does for evaluation: the
/// shorter side is resized to size / 0.95 with Pillow's bicubic filter, and the centre is cropped and normalised.
Embedding embed_with_resnet18(const Path& folder, const EmbeddingOptions& options, const Runner& runner);

}  // namespace archcast::neural
