#pragma once

#include <optional>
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

/// The `size` that an extractor's features were embedded at. Nothing if they were made in another way.
inline std::optional<int> embedded_size(const data::Extractor& extractor) {
  const Strings parts = words(extractor.preprocessing);
  const auto before = position(parts, "of");  // As in "centre crop of 224".
  const auto size = before && *before + 1 < parts.size() ? parse_integer(parts[*before + 1]) : std::nullopt;
  return size >= 32 && size <= 1024 ? std::optional(static_cast<int>(size.value())) : std::nullopt;
}

struct Embedding {
  data::ClassFeatures features;
  std::size_t skipped = 0;  ///< Images that could not be read. Each gets a warning.
};

/// ResNet-18's pooled features for a folder of class folders. Images are prepared as timm does for evaluation: the
/// shorter side is resized to size / 0.95 with Pillow's bicubic filter, and the centre is cropped and normalised.
Embedding embed_with_resnet18(const Path& folder, const EmbeddingOptions& options, const Runner& runner);

}  // namespace archcast::neural
